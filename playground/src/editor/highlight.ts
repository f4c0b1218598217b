/** Colours text by a language's rules, in the editor and outside it. */

import { HighlightStyle, indentUnit, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { Tag } from "@lezer/highlight";
import type { Language } from "../content";
import { element } from "../dom";

const TOKENS = ["comment", "string", "number", "constant", "type", "keyword", "builtin", "function", "name"];
const TAGS = Object.fromEntries(TOKENS.map((token) => [`token-${token}`, Tag.define()]));
const STYLE = HighlightStyle.define(Object.entries(TAGS).map(([name, tag]) => ({ tag, class: name })));

interface State {
  isInComment: boolean;
  depth: number; // Of brackets.
}

/** Gives the class of the token at a position in a line, and where it ends. */
type Scanner = (line: string, position: number, state: State) => { token: string | null; end: number };

const scanners = new Map<Language, Scanner>();

function scannerFor(language: Language): Scanner {
  const scanner = scanners.get(language) ?? newScanner(language);
  scanners.set(language, scanner);
  return scanner;
}

function newScanner({ rules, comments: { block } }: Language): Scanner {
  const compiled = rules.map(({ token, pattern, words }) => ({
    token: `token-${token}`,
    pattern: new RegExp(pattern, "uy"),
    words: words && new Set(words),
  }));
  return (line, position, state) => {
    if (block && (state.isInComment || line.startsWith(block.open, position))) {
      const close = line.indexOf(block.close, state.isInComment ? position : position + block.open.length);
      state.isInComment = close < 0;
      return { token: "token-comment", end: close < 0 ? line.length : close + block.close.length };
    }
    for (const { token, pattern, words } of /\s/.test(line.charAt(position)) ? [] : compiled) {
      pattern.lastIndex = position;
      const text = pattern.exec(line)?.[0];
      if (text && (!words || words.has(text))) return { token, end: position + text.length };
    }
    if ("([{".includes(line.charAt(position))) state.depth++;
    if (")]}".includes(line.charAt(position))) state.depth = Math.max(0, state.depth - 1);
    return { token: null, end: position + 1 };
  };
}

/** Colours, indentation and comments for the editor. */
export function languageSupport(language: Language): Extension {
  const scan = scannerFor(language);
  const parser = StreamLanguage.define<State>({
    startState: () => ({ isInComment: false, depth: 0 }),
    token(stream, state) {
      const { token, end } = scan(stream.string, stream.pos, state);
      stream.pos = end;
      return token;
    },
    indent: ({ depth }, after, { unit }) =>
      language.nestsByBrackets ? unit * Math.max(0, depth - Number(/^[)\]}]/.test(after))) : null,
    tokenTable: TAGS,
    languageData: { commentTokens: language.comments, indentOnInput: /^\s*[)\]}]$/ },
  });
  return [parser, syntaxHighlighting(STYLE), indentUnit.of(" ".repeat(language.indent))];
}

/** Whether a text leaves a bracket open. Those in strings and comments do not count. */
export function hasOpenBracket(language: Language, lines: Iterable<string>): boolean {
  const scan = scannerFor(language);
  const state = { isInComment: false, depth: 0 };
  for (const line of lines) {
    for (let position = 0; position < line.length; ) position = scan(line, position, state).end;
  }
  return state.depth > 0;
}

/** The nodes for a piece of code. */
export function highlighted(language: Language, text: string): DocumentFragment {
  const scan = scannerFor(language);
  const state = { isInComment: false, depth: 0 };
  const nodes = document.createDocumentFragment();
  for (const line of text.split(/(?<=\n)/)) {
    for (let position = 0; position < line.length; ) {
      const { token, end } = scan(line, position, state);
      const piece = line.slice(position, end);
      nodes.append(token ? element("span", { className: token }, piece) : piece);
      position = end;
    }
  }
  nodes.normalize();
  return nodes;
}
