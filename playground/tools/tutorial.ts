/**
 * Reads the tour's lessons from the tutorial.
 *
 * A lesson is a `##` section. A `cin` block and the `output` block after it are an example. After the heading
 * `### Exercise` come its text, a `cin starter` block, the checks, and a `cin solution` block. A check is an optional
 * `input` block and an `output` block. A section without an exercise is a lesson that is only read.
 */

import { Marked, type Token, type Tokens } from "marked";
import type { Check, Exercise, Lesson, LessonPart } from "../src/content";

const markdown = new Marked({
  renderer: {
    html: () => "",
    // The other pages of the manual are not part of the playground.
    link({ href, tokens }) {
      const text = this.parser.parseInline(tokens);
      return href.startsWith("#") ? `<a href="#lesson=${href.slice(1)}">${text}</a>` : text;
    },
  },
});

/** Throws an error that names the lesson if an exercise lacks a part. */
export function parseTutorial(text: string): Lesson[] {
  const sections: { heading: Tokens.Heading; body: Token[] }[] = [];
  for (const token of markdown.lexer(text)) {
    if (token.type === "heading" && token.depth === 2) sections.push({ heading: token as Tokens.Heading, body: [] });
    else if (token.type !== "space") sections.at(-1)?.body.push(token);
  }
  return sections.map(({ heading, body }) => {
    const start = body.findIndex((token) => token.type === "heading" && token.text === "Exercise");
    return {
      slug: slugOf(heading.text),
      title: heading.text.replaceAll("`", "").replace(/^\d+\.\s*/, ""),
      parts: partsOf(start < 0 ? body : body.slice(0, start)),
      exercise: start < 0 ? null : exerciseOf(heading.text, body.slice(start + 1)),
    };
  });
}

/** The anchor that GitHub gives a heading. */
function slugOf(title: string): string {
  return title
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
}

function blockOf(token: Token | undefined, info: string): string | null {
  return token?.type === "code" && token.lang === info ? `${token.text}\n` : null;
}

function partsOf(tokens: Token[]): LessonPart[] {
  const parts: LessonPart[] = [];
  for (const token of tokens) {
    const last = parts.at(-1);
    const source = blockOf(token, "cin");
    const input = blockOf(token, "input");
    const output = blockOf(token, "output");
    if (source !== null) parts.push({ kind: "example", source, input: "", output: "" });
    else if (input !== null && last?.kind === "example") last.input = input;
    else if (output !== null && last?.kind === "example") last.output = output;
    else parts.push({ kind: "text", html: markdown.parser([token]) });
  }
  return parts;
}

function exerciseOf(title: string, tokens: Token[]): Exercise {
  const start = tokens.findIndex((token) => blockOf(token, "cin starter") !== null);
  const starter = blockOf(tokens[start], "cin starter");
  const solution = tokens.map((token) => blockOf(token, "cin solution")).find((text) => text !== null);
  const checks: Check[] = [];
  let input = "";
  for (const token of tokens.slice(start + 1)) {
    input = blockOf(token, "input") ?? input;
    const output = blockOf(token, "output");
    if (output !== null) {
      checks.push({ input, output });
      input = "";
    }
  }
  if (starter === null || !solution || !checks.length) {
    throw new Error(`docs/tutorial.md: the exercise of "${title}" needs a starter, a check and a solution`);
  }
  return { parts: partsOf(tokens.slice(0, start)), starter, checks, solution };
}
