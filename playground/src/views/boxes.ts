/** The elements for frames, objects and their cells. */

import { counted, element } from "../dom";
import type { Cell, Compound, Frame, HeapObject } from "../protocol";

/** Where an arrow starts. */
export interface Reference {
  dot: HTMLElement;
  cell: Cell;
  isBranch: boolean;
}

/** Makes the boxes of one picture, and collects what its arrows need. */
export class Boxes {
  readonly references: Reference[] = [];
  readonly inPlace = new Map<string, HTMLElement>();

  constructor(private readonly onUnfold: (id: string) => void) {}

  frame({ name, line, cells }: Frame, isInnermost: boolean): HTMLElement {
    if (!cells) return element("div.folded-calls", {}, name);
    const title = element("div.title", {}, name, Boolean(line) && element("span.aside", {}, `line ${line}`));
    const box = element("div.box.frame", {}, title, cells.length > 0 && this.rows(cells));
    box.classList.toggle("innermost", isInnermost);
    return box;
  }

  /** The content of an object's box. Its `branches` stand side by side at the bottom. */
  object(object: HeapObject, branches: Cell[]): HTMLElement[] {
    const aside = object.isGarbage ? "garbage" : object.shape === "record" ? "" : counted(object.length, "item");
    const title = element("div.title", {}, object.type, aside && element("span.aside", {}, aside));
    const rest = object.cells.filter((cell) => !branches.includes(cell));
    return [title, this.parts(object, rest), ...(branches.length ? [this.columns(branches, "branches")] : [])];
  }

  private parts({ id, shape, length, cells }: Compound, shown: Cell[]): HTMLElement {
    const isFlat = (shape === "sequence" || shape === "set") && !shown.some((cell) => cell.inPlace || cell.target);
    const parts = isFlat ? this.columns(shown, shape) : this.rows(shown);
    const hidden = length - cells.length;
    const more = hidden > 0 && this.unfoldButton(id, `${hidden.toLocaleString("en")} more`, "Show more items");
    return element("div.parts", {}, parts, more);
  }

  private rows(cells: Cell[]): HTMLElement {
    const row = (cell: Cell) => [element("span.label", {}, cell.label), this.value(cell, false)];
    return element("div.rows", {}, ...cells.flatMap(row));
  }

  private columns(cells: Cell[], kind: string): HTMLElement {
    const column = (cell: Cell) =>
      element("div.column", {}, element("span.label", {}, cell.label), this.value(cell, true));
    return element(`div.columns.${kind}`, {}, ...cells.map(column));
  }

  private value(cell: Cell, isBranch: boolean): HTMLElement {
    const value = element("span.value", { title: cell.type }, cell.text);
    value.classList.toggle("changed", Boolean(cell.isChanged));
    value.classList.toggle("null", Boolean(cell.isNull));
    if (cell.inPlace) {
      value.className = "in-place";
      value.append(this.parts(cell.inPlace, cell.inPlace.cells));
      this.inPlace.set(cell.inPlace.id, value);
    } else if (cell.unfolds) {
      value.append(this.unfoldButton(cell.unfolds, "", "Show more objects"));
    } else if (cell.target) {
      const dot = element("span.dot", { role: "img", "aria-label": `refers to a ${cell.type}` });
      value.append(dot);
      this.references.push({ dot, cell, isBranch });
    }
    return value;
  }

  private unfoldButton(id: string, text: string, title: string): HTMLElement {
    return element("button.link.unfold", { title, onclick: () => this.onUnfold(id) }, `… ${text}`.trim());
  }
}
