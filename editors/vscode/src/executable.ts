// Finds the `cinbox` command. It does not import `vscode`, so that it can be tested without an editor.

import { statSync } from "node:fs";
import { isAbsolute, join } from "node:path";

const ENVIRONMENTS = [".venv", "venv"];
const IN_ENVIRONMENT = process.platform === "win32" ? join("Scripts", "cinbox.exe") : join("bin", "cinbox");

/**
 * The command to start: the configured one, else that of a folder's virtual environment, else the one on PATH.
 * A configured path may be relative to one of the folders.
 */
export function findExecutable(configured: string, folders: readonly string[]): string {
  if (isAbsolute(configured)) {
    return configured;
  }
  const relative = configured ? [configured] : ENVIRONMENTS.map((environment) => join(environment, IN_ENVIRONMENT));
  const candidates = folders.flatMap((folder) => relative.map((path) => join(folder, path)));
  return candidates.find(isFile) ?? (configured || "cinbox");
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false; // It may be missing or unreadable, and some tools make `.venv` a file.
  }
}
