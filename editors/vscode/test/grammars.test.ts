// Runs the grammars in VS Code's own engine. The Python tests check their lists of words against the front ends.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { test } from "node:test";
import { createOnigScanner, createOnigString, loadWASM } from "vscode-oniguruma";
import { INITIAL, parseRawGrammar, Registry } from "vscode-textmate";
import manifest from "../package.json";

const EXAMPLES = "../../examples";

/** For each language, texts with the innermost scope of some of their pieces. "source" is no scope at all. */
const CASES: Record<string, Record<string, Record<string, string>>> = {
  cin: {
    "function größe(list<int> a) -> bool { return true } // if": {
      function: "storage.type.function",
      größe: "entity.name.function",
      list: "support.type",
      int: "storage.type",
      "->": "keyword.operator",
      return: "keyword.control",
      true: "constant.language",
      "// if": "comment.line",
    },
    "class Node { }": { class: "storage.type", Node: "entity.name.type" },
    "println(own(x1), p.max(), p.if)": {
      println: "support.function",
      own: "entity.name.function",
      x1: "source",
      max: "entity.name.function.member",
      if: "variable.other.property",
    },
    "max = list + iffy": { max: "source", list: "source", iffy: "source" },
    "case 1..5: x = 0xFF + .25e-3": {
      "1": "constant.numeric",
      "..": "keyword.operator",
      "5": "constant.numeric",
      "0xFF": "constant.numeric",
      ".25e-3": "constant.numeric",
    },
    'c = \'"\' + "a\\"//" + after': {
      "'\"'": "string.quoted.single",
      '\\"': "constant.character.escape",
      "//": "string.quoted.double",
      after: "source",
    },
    'f"{{ {sqrt((a ? 1 : 2)):>{w}} text" + after': {
      "{{": "constant.character.escape",
      sqrt: "support.function",
      "2": "constant.numeric",
      ":>{w}": "storage.type.format",
      text: "string.interpolated",
      after: "source",
    },
    'r"\\d\\"x" + after': { "\\d": "string.quoted.raw", x: "string.quoted.raw", after: "source" },
    "/* one\ntwo */ after": { two: "comment.block", after: "source" },
    'import "a\\"\nafter': { import: "keyword.control.import", after: "source" },
  },
  chill: {
    "(defunc is-odd? [n] T) ; let": {
      defunc: "storage.type.function",
      "is-odd?": "entity.name.function",
      T: "constant.language",
      "; let": "comment.line",
    },
    '(let in-2 (+ -1.5 size :key "a;\nb"))': {
      let: "keyword.control",
      "in-2": "variable.other",
      "+": "support.function",
      "-1.5": "constant.numeric",
      size: "variable.other",
      ":key": "constant.other.symbol",
      b: "string.quoted.double",
    },
    '(f #"\\d\\"x" 12)': { "\\d": "string.quoted.raw", x: "string.quoted.raw", "12": "constant.numeric" },
    "(printer Integer)": { printer: "entity.name.function", Integer: "support.type" },
  },
  cms: {
    ".func main\n    .arg %1, cms#int64 ; note": {
      main: "entity.name.function",
      ".arg": "keyword.other.directive",
      "%1": "variable.language",
      "cms#int64": "support.function",
      "; note": "comment.line",
    },
    '#again\n    call %res, f2, -7 "a;b"': {
      "#again": "entity.name.label",
      call: "keyword.control",
      f2: "source",
      "-7": "constant.numeric",
      "a;b": "string.quoted.double",
    },
  },
  ucpu: {
    "next: B.NE X10, x1_end, #16 ; note": {
      next: "entity.name.label",
      "B.NE": "keyword.control",
      X10: "variable.language",
      x1_end: "variable.other",
      "16": "constant.numeric",
      "; note": "comment.line",
    },
    "#include <io.inc>\n# remark\n.data\n    out ';'": {
      "#include": "keyword.control.import",
      "# remark": "comment.line",
      ".data": "keyword.other.directive",
      "';'": "string.quoted.single",
    },
  },
};

const registry = new Registry({
  onigLib: loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"))).then(() => ({
    createOnigScanner,
    createOnigString,
  })),
  async loadGrammar(scopeName) {
    const entry = manifest.contributes.grammars.find((each) => each.scopeName === scopeName);
    return entry ? parseRawGrammar(readFileSync(entry.path, "utf8"), entry.path) : null;
  },
});

/** The pieces of a text with the innermost scope of each, and how many rules are still open at its end. */
async function tokenize(language: string, text: string) {
  const grammar = await registry.loadGrammar(`source.${language}`);
  assert.ok(grammar);
  const pieces: { text: string; scope: string }[] = [];
  let state = INITIAL;
  for (const line of text.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    for (const { startIndex, endIndex, scopes } of tokens) {
      pieces.push({ text: line.slice(startIndex, endIndex), scope: scopes.at(-1) ?? "" });
    }
    state = ruleStack;
  }
  return { pieces, openRules: state.depth - 1 };
}

for (const [language, cases] of Object.entries(CASES)) {
  for (const [text, expected] of Object.entries(cases)) {
    test(`${language}: ${JSON.stringify(text)}`, async () => {
      const { pieces } = await tokenize(language, text);
      for (const [wanted, scope] of Object.entries(expected)) {
        const found = pieces.find((piece) => piece.text.includes(wanted))?.scope;
        assert.ok(found?.startsWith(`${scope}.`), `${wanted} is ${found}, not ${scope}`);
      }
    });
  }
}

for (const name of readdirSync(EXAMPLES)) {
  const language = manifest.contributes.languages.find((each) => each.extensions.includes(extname(name)));
  if (language) {
    test(`nothing is left open at the end of ${name}`, async () => {
      const { openRules } = await tokenize(language.id, readFileSync(join(EXAMPLES, name), "utf8"));
      assert.equal(openRules, 0);
    });
  }
}
