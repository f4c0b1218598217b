/** Builds the files that the worker loads: Pyodide, its standard library, and the cinbox package. */

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { loadPyodide } from "pyodide";

const SOURCE = resolve("../src");
const PACKED = resolve("out/python");
export const PYTHON = process.env.PYTHON ?? (process.platform === "win32" ? "python" : "python3");

/** The machine's own Python does this, because it is several times as fast as Pyodide. It needs no library. */
export function precompileRuntime(): void {
  const script = "import sys; from cinbox.compiler.archiver import write_archives; write_archives(sys.argv[1])";
  execFileSync(PYTHON, ["-c", script, PACKED], { cwd: SOURCE, stdio: "inherit" });
}

/** Runs pack.py, after `precompileRuntime`. */
export async function packPython(): Promise<void> {
  const pyodide = await loadPyodide();
  pyodide.mountNodeFS("/source", SOURCE);
  pyodide.mountNodeFS("/out", PACKED);
  pyodide.runPython(readFileSync("tools/pack.py", "utf-8"));
}

/** Puts the packed files in dist/python, and returns the size of those whose download the page reports. */
export function copyPython(): number {
  mkdirSync("dist/python", { recursive: true });
  for (const name of ["pyodide.asm.mjs", "pyodide.asm.wasm"]) {
    copyFileSync(`node_modules/pyodide/${name}`, `dist/python/${name}`);
  }
  copyFileSync(`${PACKED}/python_stdlib.zip`, "dist/python/python_stdlib.zip");
  // The suffix is not `.gz`, which some hosts would have the browser unpack.
  writeFileSync("dist/python/cinbox.pack", gzipSync(readFileSync(`${PACKED}/cinbox.zip`)));
  const lock = JSON.parse(readFileSync("node_modules/pyodide/pyodide-lock.json", "utf-8"));
  writeFileSync("dist/python/pyodide-lock.json", JSON.stringify({ info: lock.info, packages: {} }));

  const large = ["pyodide.asm.wasm", "python_stdlib.zip", "cinbox.pack"];
  return large.reduce((total, name) => total + statSync(`dist/python/${name}`).size, 0);
}

export function readLanguages(): unknown {
  return JSON.parse(readFileSync(`${PACKED}/languages.json`, "utf-8"));
}
