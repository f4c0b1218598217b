/**
 * Where the heap's objects go.
 *
 * A walk along the arrows makes a forest of them. An object's children stand to its right, so a linked list is a row.
 * But if objects of one kind lead to each other by two or more fields, they stand below, and make a tree.
 *
 * The variables play no part: they move on at every step, and the picture must not. The rows keep the order in which
 * their objects were first seen.
 */

import type { Cell, Compound, HeapObject } from "../protocol";

const GAP = { x: 40, y: 18, betweenSiblings: 14, betweenLevels: 30, betweenRows: 34, missingChild: 26 };

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

interface Node {
  object: HeapObject;
  children: Map<Cell, Node>;
  age: number; // Of the oldest object from here down.
}

export type Box = Point & Size;

/** A part of the picture, with its objects' boxes from its own corner. */
interface Block extends Size {
  boxes: Map<string, Box>;
  rootMiddle: number;
}

export class Forest {
  private readonly roots: Node[] = [];
  private readonly forward = new Map<string, Set<string>>(); // By kind: the fields that lead to the same kind,
  private readonly backward = new Map<string, Set<string>>(); // and those that lead back to the parent.

  /** `ages` numbers the objects as they were first seen. Garbage comes last, and takes no live object with it. */
  constructor(
    objects: HeapObject[],
    private readonly ages: Map<string, number>,
  ) {
    this.plant(objects.filter((object) => !object.isGarbage));
    this.plant(objects.filter((object) => object.isGarbage));
  }

  /** The fields by which an object has children below it, from left to right. It has none unless it is in a tree. */
  branches(object: HeapObject): Cell[] {
    const kind = kindOf(object);
    const labels = [...(this.forward.get(kind) ?? [])].filter((label) => !this.backward.get(kind)?.has(label));
    return labels.length < 2 ? [] : object.cells.filter(({ label }) => labels.includes(label));
  }

  /** The corner of each object, and the size of the whole. */
  arrange(sizeOf: (id: string) => Size): Block {
    const whole = emptyBlock();
    for (const root of this.roots) {
      place(whole, this.block(root, sizeOf), 0, whole.height && whole.height + GAP.betweenRows);
    }
    return whole;
  }

  private plant(objects: HeapObject[]): void {
    const waiting = new Map(objects.map((object) => [object.id, object]));
    const targets = new Set(objects.flatMap((object) => arrowsOf(object).map(({ target }) => target)));
    const byAge = objects.toSorted((first, second) => this.ageOf(first) - this.ageOf(second));
    const trees: Node[] = [];
    for (const object of [...byAge.filter(({ id }) => !targets.has(id)), ...byAge]) {
      if (waiting.has(object.id)) trees.push(this.grow(object, waiting));
    }
    this.roots.push(...trees.sort((first, second) => first.age - second.age));
  }

  private grow(object: HeapObject, waiting: Map<string, HeapObject>, parent?: HeapObject): Node {
    const node: Node = { object, children: new Map(), age: this.ageOf(object) };
    const kind = kindOf(object);
    const note = (fields: Map<string, Set<string>>, { label }: Cell) =>
      fields.set(kind, (fields.get(kind) ?? new Set<string>()).add(label));
    waiting.delete(object.id);
    for (const cell of object.cells) {
      if (cell.isNull && cell.type === object.type) note(this.forward, cell);
    }
    for (const cell of arrowsOf(object)) {
      const target = waiting.get(cell.target ?? "");
      if (parent && cell.target === parent.id && kindOf(parent) === kind) note(this.backward, cell);
      if (!target) continue;
      if (kindOf(target) === kind && object.shape !== "sequence") note(this.forward, cell);
      const child = this.grow(target, waiting, object);
      node.children.set(cell, child);
      node.age = Math.min(node.age, child.age);
    }
    return node;
  }

  private ageOf({ id }: HeapObject): number {
    return this.ages.get(id) ?? 0;
  }

  private block(node: Node, sizeOf: (id: string) => Size): Block {
    const { id } = node.object;
    const size = sizeOf(id);
    const branches = this.branches(node.object);

    const head = singleBlock(id, size);
    let y = 0;
    for (const [cell, child] of node.children) {
      if (branches.includes(cell)) continue;
      const block = this.block(child, sizeOf);
      place(head, block, size.width + GAP.x, y);
      y += block.height + GAP.y;
    }
    const children = branches.map((cell) => node.children.get(cell));
    if (!children.some(Boolean)) return head;

    // A missing child keeps some room, so that a left child stands to the left.
    const missing = { width: GAP.missingChild, height: 1 };
    let level = emptyBlock();
    let middles: number[] = [];
    for (const [index, child] of children.entries()) {
      const block = child ? this.block(child, sizeOf) : singleBlock(`${id} has no ${index}`, missing);
      const x = nearestFit(level, block);
      const overhang = Math.max(-x, 0); // A deep subtree may reach out beneath its left sibling.
      level = place(place(emptyBlock(), level, overhang, 0), block, x + overhang, 0);
      middles = [...middles, x + block.rootMiddle].map((middle) => middle + overhang);
    }
    const shift = (Math.min(...middles) + Math.max(...middles)) / 2 - head.rootMiddle;
    const tree = { ...emptyBlock(), rootMiddle: Math.max(shift, 0) + head.rootMiddle };
    place(tree, head, Math.max(shift, 0), 0);
    place(tree, level, Math.max(-shift, 0), head.height + GAP.betweenLevels);
    return tree;
  }
}

/** Maps with the same keys are of one kind, since a dynamic language makes its records so. */
function kindOf({ type, shape, cells }: HeapObject): string {
  return shape === "map" ? [type, ...cells.map(({ label }) => label)].join() : type;
}

function arrowsOf({ cells }: Compound): Cell[] {
  return cells.flatMap((cell) => (cell.inPlace ? arrowsOf(cell.inPlace) : cell.target ? [cell] : []));
}

function singleBlock(id: string, size: Size): Block {
  return { ...size, boxes: new Map([[id, { x: 0, y: 0, ...size }]]), rootMiddle: size.width / 2 };
}

function emptyBlock(): Block {
  return { width: 0, height: 0, boxes: new Map(), rootMiddle: 0 };
}

/** Adds a part to a block, and returns that block. */
function place(whole: Block, part: Block, x: number, y: number): Block {
  for (const [id, box] of part.boxes) whole.boxes.set(id, { ...box, x: x + box.x, y: y + box.y });
  whole.width = Math.max(whole.width, x + part.width);
  whole.height = Math.max(whole.height, y + part.height);
  return whole;
}

/** How far right the second block must move, for each of its boxes to be past the first's at the same height. */
function nearestFit(first: Block, second: Block): number {
  const shifts = [...first.boxes.values()].flatMap((left) =>
    [...second.boxes.values()]
      .filter((right) => sharesHeight(left, right))
      .map((right) => left.x + left.width + GAP.betweenSiblings - right.x),
  );
  return shifts.length ? Math.max(...shifts) : 0;
}

export function sharesHeight(first: Box, second: Box): boolean {
  return first.y < second.y + second.height && second.y < first.y + first.height;
}
