/** Connects the editor to Python's services: errors and warnings, hover, completion and formatting. */

import { autocompletion, type CompletionSource } from "@codemirror/autocomplete";
import { type Diagnostic, linter } from "@codemirror/lint";
import type { Extension } from "@codemirror/state";
import { type EditorView, hoverTooltip } from "@codemirror/view";
import { languageOf } from "../content";
import { element, notify } from "../dom";
import type { Text } from "../protocol";
import { Latest, type Python } from "../python";
import { highlighted } from "./highlight";

/** An edit's run comes first, so these wait. */
const LINT_DELAY_MS = 450;
const COMPLETION_DELAY_MS = 200;

/** The tools for a text as it was opened. A request that fails or is outdated shows nothing. */
export function tools(python: Python, text: Text): Extension {
  const { hasTools } = languageOf(text.name);
  // It is there for every language, because a timer of its own can outlive the text that started it.
  const completion = autocompletion({
    override: hasTools ? [completions(python, text)] : [],
    icons: false,
    selectOnOpen: false, // Many lines end in a name, and Enter must then start the next.
    activateOnTypingDelay: COMPLETION_DELAY_MS,
  });
  return [diagnostics(python, text), hasTools ? hover(python, text) : [], completion];
}

export async function format(python: Python, text: Text, view: EditorView): Promise<void> {
  const { doc } = view.state;
  const changes = await python.ask("format", { ...text, source: doc.toString() });
  if (!changes.length) notify("Nothing to format: the program is tidy, or it has a syntax error.");
  else if (view.state.doc === doc) view.dispatch({ changes });
}

function diagnostics(python: Python, text: Text): Extension {
  const latest = new Latest();
  const source = async ({ state: { doc } }: EditorView): Promise<Diagnostic[]> => {
    const request = { ...text, source: doc.toString() };
    const found = await python.ask("diagnostics", request, { signal: latest.restart() }).catch(() => []);
    return found.map(({ from, to, severity, message, hint, fix }) => {
      const apply = (view: EditorView) => view.state.doc === doc && view.dispatch({ changes: fix?.edit });
      const actions = fix ? [{ name: fix.title, apply }] : [];
      return { from, to, severity, message: hint ? `${message}\n${hint}` : message, actions };
    });
  };
  return linter(source, { delay: LINT_DELAY_MS });
}

function hover(python: Python, text: Text): Extension {
  return hoverTooltip(async ({ state }, offset) => {
    const found = await python.ask("hover", { ...text, source: state.doc.toString(), offset }).catch(() => null);
    if (!found) return null;
    const create = () => ({ dom: description(text.name, found.declaration, found.documentation) });
    return { pos: found.from, end: found.to, above: true, create };
  });
}

function completions(python: Python, text: Text): CompletionSource {
  const latest = new Latest();
  return async (context) => {
    if (!context.explicit && !context.matchBefore(/(?<![\w.])[A-Za-z_][\w.]*|[)\]]\.\w*|import "[\w./]*/)) return null;
    const request = { ...text, source: context.state.doc.toString(), offset: context.pos };
    const found = await python.ask("complete", request, { signal: latest.restart() }).catch(() => null);
    if (!found) return null;
    const options = found.items.map(({ label, kind, detail, documentation }, rank) => ({
      label,
      detail: kind,
      boost: -rank / found.items.length,
      info: detail || documentation ? () => description(text.name, detail, documentation) : undefined,
    }));
    return { from: found.from, options, validFor: /^\w*$/ };
  };
}

/** Of the documentation's Markdown, only code is set apart. */
function description(name: string, declaration: string, documentation: string): HTMLElement {
  const pieces = documentation.split("`").map((piece, index) => (index % 2 ? element("code", {}, piece) : piece));
  const code = element("pre", {}, highlighted(languageOf(name), declaration));
  return element("div.description", {}, code, documentation && element("p", {}, ...pieces));
}
