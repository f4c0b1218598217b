/**
 * Closes brackets as they are opened, and lets a typist who closes them too pass over what is there.
 *
 * CodeMirror does that only within a line. A learner who copies a program key by key also types the `}` of each block.
 */

import { closeBrackets } from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { Language } from "../content";
import { hasOpenBracket } from "./highlight";

const CLOSING = [")", "]", "}"];

export function automaticBrackets(language: Language): Extension {
  const passOver = EditorView.inputHandler.of((view, from, _to, typed) => {
    const { doc } = view.state;
    const line = doc.lineAt(from);
    if (!CLOSING.includes(typed) || line.text.trim() !== "" || line.number === doc.lines) return false;
    const next = doc.line(line.number + 1);
    if (!next.text.trimStart().startsWith(typed) || hasOpenBracket(language, doc.iterLines())) return false;
    view.dispatch({
      changes: { from: line.from, to: next.from },
      selection: { anchor: line.from + next.text.indexOf(typed) + 1 },
      scrollIntoView: true,
      userEvent: "input.type",
    });
    return true;
  });
  return [passOver, closeBrackets()];
}
