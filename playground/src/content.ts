/** What the build puts into the page: the languages' tables, the examples, and the tour's lessons. */

/** src/cinbox/browser/highlighting.py describes the rules. */
export interface Language {
  id: string;
  title: string;
  suffixes: string[];
  canStep: boolean;
  hasTools: boolean;
  nestsByBrackets: boolean;
  indent: number;
  comments: { line: string; block?: { open: string; close: string } };
  rules: { token: string; pattern: string; words?: string[] }[];
}

export interface Example {
  title: string;
  name: string;
  source: string;
  memory?: number;
}

export interface Check {
  input: string;
  output: string;
}

export type LessonPart = { kind: "text"; html: string } | ({ kind: "example"; source: string } & Check);

export interface Exercise {
  parts: LessonPart[];
  starter: string;
  checks: Check[];
  solution: string;
}

export interface Lesson {
  slug: string;
  title: string;
  parts: LessonPart[];
  exercise: Exercise | null;
}

declare const CONTENT: {
  languages: [Language, ...Language[]];
  starters: Example[];
  examples: Example[];
  lessons: Lesson[];
};

export const { languages, starters, examples, lessons } = CONTENT;

/** By the suffix. A file with none that is known is taken for the first language, as the compiler does. */
export function languageOf(name: string): Language {
  const matches = (language: Language) => language.suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
  return languages.find(matches) ?? languages[0];
}
