/** Values that survive a reload. If the browser's storage is forbidden or full, they last only for the visit. */

import { notify } from "./dom";

const PREFIX = "cinbox:";
const unsaved = new Map<string, unknown>();

export function recall(key: string): unknown {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? "null");
  } catch {
    return null;
  }
}

export function remember(key: string, value: unknown): void {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    if (!unsaved.has(key)) notify("This browser does not keep your work. Download it before you leave.");
    unsaved.set(key, value);
  }
}

export function forget(key: string): void {
  unsaved.delete(key);
  if (recall(key) !== null) localStorage.removeItem(PREFIX + key);
}

/** What follows `start` in each key that begins with it. */
export function keptKeys(start: string): string[] {
  const keys = [...unsaved.keys(), ...savedKeys()];
  return keys.filter((key) => key.startsWith(start)).map((key) => key.slice(start.length));
}

function savedKeys(): string[] {
  try {
    const own = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    return own.map((key) => key.slice(PREFIX.length));
  } catch {
    return [];
  }
}
