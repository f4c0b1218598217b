/** Draws the frames and the heap. An object keeps its element from step to step, so it glides when it must move. */

import { byId, element } from "../dom";
import type { Step } from "../protocol";
import { arrowPath, overheadPath } from "./arrows";
import { Boxes, type Reference } from "./boxes";
import { type Box, Forest, sharesHeight } from "./layout";

const MARGIN = 24;
const LEAST_ZOOM = 0.7;
const MOST_AGES = 20_000;

export class Picture {
  private readonly panel = byId("steps-panel");
  private readonly canvas = byId("picture");
  private readonly frames = byId("frames");
  private readonly heap = byId("heap");
  private readonly arrows = byId("arrows");
  private readonly objects = new Map<string, HTMLElement>();
  private readonly ages = new Map<string, number>();
  private positions = new Map<string, Box>();
  private boxes?: Boxes; // Of the step that is shown.

  constructor(private readonly onUnfold: (id: string) => void) {
    // The heap stays in sight while a tall stack scrolls past it, so the arrows between them move.
    this.panel.onscroll = () => this.drawArrows();
  }

  /** Forgets the run before. */
  reset(): void {
    this.ages.clear();
    this.frames.style.minWidth = this.canvas.style.zoom = "";
  }

  draw({ frames, objects }: Step): void {
    const boxes = new Boxes(this.onUnfold);
    if (this.ages.size > MOST_AGES) this.ages.clear();
    for (const { id } of objects) this.ages.set(id, this.ages.get(id) ?? this.ages.size);
    const forest = new Forest(objects, this.ages);

    this.frames.replaceChildren(...frames.map((frame) => boxes.frame(frame, frame === frames.at(-1))));
    const present = new Set(objects.map(({ id }) => id));
    for (const [id, box] of this.objects) {
      if (present.has(id)) continue;
      box.remove();
      this.objects.delete(id);
    }
    for (const object of objects) {
      const box =
        this.objects.get(object.id) ?? this.heap.appendChild(element("div.box.object", { "data-id": object.id }));
      box.replaceChildren(...boxes.object(object, forest.branches(object)));
      box.classList.toggle("new", Boolean(object.isNew) && !object.isGarbage);
      box.classList.toggle("garbage", Boolean(object.isGarbage));
      this.objects.set(object.id, box);
    }

    // The column of frames never narrows, or the heap would jump at each return.
    this.frames.style.minWidth = `${this.frames.offsetWidth}px`;
    const { boxes: positions, width, height } = forest.arrange((id) => sizeOf(this.objects.get(id)));
    this.positions = positions;
    this.heap.style.width = `${width + MARGIN}px`;
    this.heap.style.height = `${height + MARGIN}px`;
    for (const [id, { x, y }] of positions) this.move(id, x, y);
    this.shrinkToFit();
    this.showInnermostCall();
    this.boxes = boxes;
    this.drawArrows();
  }

  private drawArrows(): void {
    const { boxes } = this;
    if (!boxes) return;
    const placed = [...this.objects.values()].map((box) => this.boxOf(box));
    this.arrows.replaceChildren(...boxes.references.flatMap((reference) => this.arrow(reference, boxes, placed)));
  }

  /** It never grows again during a run, which would be restless. */
  private shrinkToFit(): void {
    const fitting = this.panel.clientWidth / this.canvas.offsetWidth;
    const zoom = Number(this.canvas.style.zoom || 1);
    if (fitting < zoom) this.canvas.style.zoom = String(Math.max(LEAST_ZOOM, Math.floor(fitting * 10) / 10));
  }

  private showInnermostCall(): void {
    const call = this.frames.lastElementChild?.getBoundingClientRect();
    const { top, bottom } = this.panel.getBoundingClientRect();
    if (call && call.bottom > bottom) this.panel.scrollBy(0, Math.min(call.bottom - bottom + 8, call.top - top));
  }

  private move(id: string, x: number, y: number): void {
    const box = this.objects.get(id);
    if (!box) return;
    box.classList.toggle("placed", box.style.translate !== ""); // A new one does not glide in from the corner.
    box.style.translate = `${x}px ${y}px`;
  }

  private arrow({ dot, cell, isBranch }: Reference, boxes: Boxes, placed: Box[]): SVGElement[] {
    const target = this.objects.get(cell.target ?? "") ?? boxes.inPlace.get(cell.target ?? "");
    if (!target) return [];
    const start = this.boxOf(dot);
    const from = { x: start.x + start.width / 2, y: start.y + start.height / 2 };
    const to = this.boxOf(target);
    const isVariable = this.frames.contains(dot);
    const heapX = this.boxOf(this.heap).x;
    const isBehindOthers = isVariable && placed.some((other) => hides(other, to));

    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("d", isBehindOthers ? overheadPath(from, to, heapX) : arrowPath(from, to, isBranch));
    path.classList.toggle("variable", isVariable);
    path.classList.toggle("changed", Boolean(cell.isChanged));
    path.classList.toggle("garbage", dot.closest(".garbage") !== null);
    return [path];
  }

  /** Where an element is in the picture, or will be when its object has stopped gliding. */
  private boxOf(part: HTMLElement): Box {
    const box = { x: 0, y: 0, ...sizeOf(part) };
    for (let outer: Element | null = part; outer instanceof HTMLElement && outer !== this.canvas; ) {
      const moved = this.positions.get(outer.dataset.id ?? "");
      box.x += outer.offsetLeft + outer.clientLeft + (moved?.x ?? 0);
      box.y += outer.offsetTop + outer.clientTop + (moved?.y ?? 0);
      outer = outer.offsetParent;
    }
    return box;
  }
}

function sizeOf(box: HTMLElement | undefined) {
  return { width: box?.offsetWidth ?? 0, height: box?.offsetHeight ?? 0 };
}

/** Whether one box stands in the way from the left to another. */
function hides(first: Box, second: Box): boolean {
  return first.x + first.width < second.x && sharesHeight(first, second);
}
