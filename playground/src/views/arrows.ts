/** The path of an arrow from a reference to the box that it leads to. */

import type { Box, Point } from "./layout";

const HEAD_ROOM = 3;
const TITLE_MIDDLE = 12;

/** A tree's branch leaves its box downwards, and any other reference to the right. */
export function arrowPath(from: Point, to: Box, isBranch: boolean): string {
  if (isBranch && to.y > from.y) return intoTop(from, to);
  const distance = to.x - from.x;
  if (distance > 12) {
    const reach = Math.min(distance / 2, 60);
    return curve(from, { x: from.x + reach, y: from.y }, -reach, 0, leftOf(to));
  }
  // Backwards: it goes round underneath, or else comes in from the right.
  const bottom = to.y + to.height;
  if (from.y >= to.y && from.y <= bottom) {
    const end = { x: to.x + to.width - 14, y: bottom + HEAD_ROOM };
    return curve(from, { x: from.x, y: bottom + 26 }, 0, 22, end);
  }
  const end = { x: to.x + to.width + HEAD_ROOM, y: to.y + TITLE_MIDDLE };
  return curve(from, { x: from.x + 40, y: from.y }, 40, 0, end);
}

/** For a variable, whose arrow passes over the objects that stand before its target. */
export function overheadPath(from: Point, to: Box, laneX: number): string {
  const laneY = to.y - 16;
  const end = { x: to.x + 18, y: to.y - HEAD_ROOM };
  const middle = (from.x + laneX) / 2;
  const rise = `M${from.x} ${from.y}C${middle + 14} ${from.y} ${middle - 6} ${laneY} ${laneX} ${laneY}`;
  return `${rise}H${end.x - 10}Q${end.x} ${laneY} ${end.x} ${end.y - 3}V${end.y}`;
}

function intoTop(from: Point, to: Box): string {
  const end = { x: to.x + to.width / 2, y: to.y - HEAD_ROOM };
  const drop = end.y - from.y;
  return curve(
    from,
    { x: from.x, y: from.y + drop / 2 },
    Math.max(-16, Math.min((from.x - end.x) / 6, 16)),
    -drop / 2,
    end,
  );
}

function leftOf(box: Box): Point {
  return { x: box.x - HEAD_ROOM, y: box.y + Math.min(TITLE_MIDDLE, box.height / 2) };
}

/** It sets out towards `first`, and reaches `end` from the direction of the offset. */
function curve(from: Point, first: Point, offsetX: number, offsetY: number, end: Point): string {
  return `M${from.x} ${from.y}C${first.x} ${first.y} ${end.x + offsetX} ${end.y + offsetY} ${end.x} ${end.y}`;
}
