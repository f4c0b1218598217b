import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { findExecutable } from "../src/executable";

const root = mkdtempSync(join(tmpdir(), "cinbox-"));
const [empty, project] = [join(root, "empty"), join(root, "project")];
const inEnvironment = join(project, ".venv", process.platform === "win32" ? "Scripts/cinbox.exe" : "bin/cinbox");
const inTools = join(project, "tools", "cinbox");
const withPointer = join(root, "pointer");
for (const path of [inEnvironment, inTools, join(withPointer, ".venv")]) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "");
}
after(() => rmSync(root, { recursive: true }));

const CASES = [
  { title: "PATH is the last resort", configured: "", folders: [empty], found: "cinbox" },
  {
    title: "any folder's environment comes before it",
    configured: "",
    folders: [empty, project],
    found: inEnvironment,
  },
  { title: "a file called .venv is no environment", configured: "", folders: [withPointer], found: "cinbox" },
  { title: "the setting comes first", configured: inTools, folders: [project], found: inTools },
  { title: "it may be relative to a folder", configured: "tools/cinbox", folders: [project], found: inTools },
  { title: "a folder is no command", configured: "tools", folders: [project], found: "tools" },
];

for (const { title, configured, folders, found } of CASES) {
  test(title, () => assert.equal(findExecutable(configured, folders), found));
}
