/** The program's text, on CodeMirror. */

import {
  acceptCompletion,
  closeBracketsKeymap,
  moveCompletionSelection,
  selectedCompletionIndex,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { drawSelection, EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap } from "@codemirror/view";
import { languageOf } from "../content";
import type { Text } from "../protocol";
import type { Python } from "../python";
import { automaticBrackets } from "./brackets";
import { languageSupport } from "./highlight";
import { breakpointLines, type LineMarks, marks, setLineMarks } from "./marks";
import { format, tools } from "./tools";

const KEYS = [
  { key: "Mod-Enter", run: () => true }, // The page runs the program.
  { key: "Tab", run: acceptBestCompletion },
  ...closeBracketsKeymap,
  ...defaultKeymap,
  ...searchKeymap,
  ...historyKeymap,
  ...lintKeymap,
  indentWithTab,
];

function acceptBestCompletion(view: EditorView): boolean {
  if (selectedCompletionIndex(view.state) === null) moveCompletionSelection(true)(view);
  return acceptCompletion(view);
}

export class Editor {
  onChange = () => {};
  onCursor = () => {};
  private readonly view: EditorView;
  private opened: Text = { name: "", source: "", files: {} };

  constructor(
    parent: HTMLElement,
    private readonly python: Python,
  ) {
    this.view = new EditorView({ parent });
  }

  /** Shows another file, with a history and breakpoints of its own. */
  open(text: Text): void {
    this.opened = text;
    const language = languageOf(text.name);
    const extensions = [
      marks,
      history(),
      drawSelection(),
      highlightSpecialChars(),
      highlightActiveLineGutter(),
      indentOnInput(),
      bracketMatching(),
      automaticBrackets(language),
      keymap.of(KEYS),
      languageSupport(language),
      tools(this.python, text),
      EditorView.contentAttributes.of({ "aria-label": "Program. To leave it, press Escape and then Tab." }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) queueMicrotask(this.onChange);
        if (update.selectionSet) queueMicrotask(this.onCursor);
      }),
    ];
    this.view.setState(EditorState.create({ doc: text.source, extensions }));
  }

  get text(): Text {
    return { ...this.opened, source: this.source };
  }

  get source(): string {
    return this.view.state.doc.toString();
  }

  /** It can be undone. */
  set source(insert: string) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
  }

  get breakpoints(): number[] {
    return breakpointLines(this.view.state);
  }

  get cursorLine(): number {
    return this.view.state.doc.lineAt(this.view.state.selection.main.head).number;
  }

  /** Replaces all the marks. It scrolls to the line `shown`, unless the user is typing. */
  mark(lines: LineMarks, shown = 0): void {
    this.view.dispatch({ effects: setLineMarks.of(lines) });
    if (shown && !this.view.hasFocus) this.scrollTo(shown);
  }

  /** Puts the cursor on a line. */
  goTo(line: number): void {
    this.view.dispatch({ selection: { anchor: this.startOf(line) }, scrollIntoView: true });
    this.view.focus();
  }

  format(): Promise<void> {
    return format(this.python, this.opened, this.view);
  }

  /** Only the editor moves: on a phone, the page must stay at the buttons that are being pressed. */
  private scrollTo(line: number): void {
    const scroller = this.view.scrollDOM;
    const { top, bottom } = this.view.lineBlockAt(this.startOf(line));
    const isInSight = top >= scroller.scrollTop && bottom + 24 <= scroller.scrollTop + scroller.clientHeight;
    if (!isInSight) scroller.scrollTop = top - scroller.clientHeight / 2;
  }

  private startOf(line: number): number {
    const { doc } = this.view.state;
    return doc.line(Math.max(1, Math.min(line, doc.lines))).from;
  }
}
