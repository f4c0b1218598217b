/**
 * The programs that the page can show, each named by the part of the address after `#`.
 *
 * | Route | Program |
 * |---|---|
 * | `file=main.cin` | One of the user's own. |
 * | `example=list.cin` | An example. |
 * | `lesson=loops`, `lesson=loops&part=2` | A lesson's exercise, or one of its examples. |
 * | `shared=...` | A program that the route itself carries. |
 *
 * Edits are kept under the route. So opening a link or an example never replaces any work.
 */

import { deflateSync, inflateSync, strFromU8, strToU8 } from "fflate";
import { examples, type Lesson, lessons, starters } from "./content";
import { forget, keptKeys, recall, remember } from "./storage";

export const MEMORY_SIZES = [1 << 16, 1 << 20, 1 << 26, 1 << 30];
export const LONGEST_FILE = 1 << 20;
const USUAL_MEMORY = 1 << 30;
const PREFIX = "program:";

export interface Program {
  name: string;
  source: string;
  input: string;
  memory: number;
}

export function routeOfFile(name: string): string {
  return new URLSearchParams({ file: name }).toString();
}

export function lessonAt(route: string): Lesson | undefined {
  const slug = new URLSearchParams(route).get("lesson");
  return lessons.find((lesson) => lesson.slug === slug);
}

/** The program at a route as it was before any edit, if there is one. */
export function originalAt(route: string): Program | undefined {
  const query = new URLSearchParams(route);
  const lesson = lessonAt(route);
  const shared = query.get("shared");
  if (shared) return unpack(shared);
  if (lesson) {
    const part = query.has("part") ? lesson.parts[Number(query.get("part"))] : undefined;
    if (part?.kind === "example") return checked({ ...part, name: "example.cin" });
    const { exercise } = lesson;
    return checked({ name: "exercise.cin", source: exercise?.starter ?? "", input: exercise?.checks[0]?.input });
  }
  const starter = starters.find(({ name }) => name === query.get("file"));
  return checked(starter ?? examples.find(({ name }) => name === query.get("example")));
}

export function programAt(route: string): Program | undefined {
  return checked(recall(PREFIX + route)) ?? originalAt(route);
}

export function keep(route: string, program: Program): void {
  remember(PREFIX + route, program);
}

export function discard(route: string): void {
  forget(PREFIX + route);
}

/** The names of the user's own files: the starter of each language, and any that were opened. */
export function ownFiles(): string[] {
  const opened = keptKeys(PREFIX).flatMap((route) => new URLSearchParams(route).getAll("file"));
  return [...new Set([...starters.map(({ name }) => name), ...opened])];
}

/** What the program at a route may import. Only the user's own files see each other. */
export function filesBeside(route: string): Record<string, string> {
  const routes = new URLSearchParams(route).has("file") ? ownFiles().map(routeOfFile) : [];
  const programs = routes.flatMap((other) => (other === route ? [] : (programAt(other) ?? [])));
  return Object.fromEntries(programs.map(({ name, source }) => [name, source]));
}

/** Keeps a file that the user has opened, under a name that no other has, and returns its route. */
export function addFile(name: string, source: string): string {
  const taken = ownFiles();
  let free = name;
  for (let number = 2; taken.includes(free); number++) free = name.replace(/(\.[^.]*)?$/, `-${number}$1`);
  keep(routeOfFile(free), { name: free, source, input: "", memory: USUAL_MEMORY });
  return routeOfFile(free);
}

export function sharedRoute(program: Program): string {
  const base64 = btoa(strFromU8(deflateSync(strToU8(JSON.stringify(program))), true));
  return `shared=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

function unpack(packed: string): Program | undefined {
  try {
    const bytes = strToU8(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), true);
    // With a buffer of its own, a link cannot unpack to more than that.
    return checked(JSON.parse(strFromU8(inflateSync(bytes, { out: new Uint8Array(2 * LONGEST_FILE) }))));
  } catch {
    return undefined;
  }
}

/** A link, and the browser's storage, may hold anything. */
function checked(given: unknown): Program | undefined {
  const { name, source, input, memory }: Record<string, unknown> = Object(given);
  if (typeof name !== "string" || typeof source !== "string") return undefined;
  return {
    name: name.replace(/[^\p{L}\p{N} ._-]/gu, "_").slice(-80) || "main.cin",
    source,
    input: typeof input === "string" ? input : "",
    memory: MEMORY_SIZES.find((size) => size === memory) ?? USUAL_MEMORY,
  };
}
