/** What the page shows on the editor's lines: breakpoints, and the lines that a step or an error is at. */

import { type EditorState, type Extension, RangeSet, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, GutterMarker, gutterLineClass, keymap, lineNumbers } from "@codemirror/view";

/** Line numbers, where 0 is none. */
export type LineMarks = Partial<Record<"next" | "previous" | "error" | "linked", number>>;

export const setLineMarks = StateEffect.define<LineMarks>();
const toggleBreakpointAt = StateEffect.define<number>();

const BREAKPOINT = new (class extends GutterMarker {
  override elementClass = "breakpoint";
})();

const lineMarks = StateField.define({
  create: () => Decoration.none,
  update(marks, { effects, state, changes }) {
    const wanted = effects.findLast((effect) => effect.is(setLineMarks))?.value as LineMarks | undefined;
    if (!wanted) return marks.map(changes);
    const lines = Object.entries(wanted).filter(([, line]) => line >= 1 && line <= state.doc.lines);
    const marked = lines.map(([kind, line]) =>
      Decoration.line({ class: `line-${kind}` }).range(state.doc.line(line).from),
    );
    return Decoration.set(marked, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});

const breakpoints = StateField.define<RangeSet<GutterMarker>>({
  create: () => RangeSet.empty,
  update(markers, { effects, changes, state, docChanged }) {
    if (!docChanged && !effects.length) return markers;
    const starts = new Set(positionsOf(markers.map(changes)).map((position) => state.doc.lineAt(position).from));
    for (const effect of effects) {
      if (effect.is(toggleBreakpointAt) && !starts.delete(effect.value)) starts.add(effect.value);
    }
    return RangeSet.of(
      [...starts].map((start) => BREAKPOINT.range(start)),
      true,
    );
  },
  provide: (field) => gutterLineClass.from(field),
});

function positionsOf(markers: RangeSet<GutterMarker>): number[] {
  const positions = [];
  for (const cursor = markers.iter(); cursor.value; cursor.next()) positions.push(cursor.from);
  return positions;
}

function toggleBreakpoint(view: EditorView, position: number): boolean {
  view.dispatch({ effects: toggleBreakpointAt.of(view.state.doc.lineAt(position).from) });
  return true;
}

export function breakpointLines(state: EditorState): number[] {
  return positionsOf(state.field(breakpoints)).map((position) => state.doc.lineAt(position).number);
}

export const marks: Extension = [
  lineMarks,
  breakpoints,
  lineNumbers({ domEventHandlers: { click: (view, line) => toggleBreakpoint(view, line.from) } }),
  keymap.of([{ key: "F9", run: (view) => toggleBreakpoint(view, view.state.selection.main.head) }]),
];
