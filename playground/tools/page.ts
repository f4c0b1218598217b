/** Bundles the page and its two workers into dist, after the Python files are there. */

import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { type BuildOptions, build } from "esbuild";
import type { Example } from "../src/content";
import { writeLicences } from "./licences";
import { readLanguages } from "./python";
import { parseTutorial } from "./tutorial";

const EXAMPLES: { title: string; path: string; memory?: number }[] = [
  { title: "A linked list", path: "examples/list.cin" },
  { title: "A search tree", path: "examples/tree.cin" },
  { title: "Sorting", path: "examples/sort.cin" },
  { title: "Guess the number", path: "examples/guess.cin" },
  { title: "A stack overflow", path: "examples/overflow.cin", memory: 1 << 16 },
  { title: "A bank", path: "../examples/bank.cin" },
  { title: "Eight queens", path: "../examples/queens.cin" },
  { title: "Making change (Chill)", path: "../examples/change.chl" },
];

const BUNDLE: BuildOptions = { bundle: true, minify: true, target: "es2022", outdir: "dist", logLevel: "warning" };

export async function bundlePage(downloadBytes: number): Promise<void> {
  const starters = readdirSync("examples").filter((name) => name.startsWith("main."));
  const content = {
    languages: readLanguages(),
    starters: starters.map((name) => readExample({ title: name, path: `examples/${name}` })),
    examples: EXAMPLES.map(readExample),
    lessons: parseTutorial(readFileSync("../docs/tutorial.md", "utf-8")),
  };
  await build({
    ...BUNDLE,
    format: "esm",
    entryPoints: { page: "src/main.ts", styles: "src/styles/index.css", worker: "src/worker/main.ts" },
    define: { CONTENT: JSON.stringify(content), DOWNLOAD_BYTES: String(downloadBytes) },
    loader: { ".woff2": "file" },
    external: ["node:*", "ws"], // Pyodide imports these only under Node.
  });
  for (const name of ["index.html", "icon.svg"]) copyFileSync(`src/${name}`, `dist/${name}`);
  writeLicences();
  await bundleServiceWorker();
}

function readExample({ title, path, memory }: (typeof EXAMPLES)[number]): Example {
  return { title, name: basename(path), source: readFileSync(path, "utf-8"), memory };
}

/** It holds a digest of all the other files, so a browser fetches them again exactly when one has changed. */
async function bundleServiceWorker(): Promise<void> {
  const files = readdirSync("dist", { recursive: true, encoding: "utf-8" })
    .filter((name) => statSync(`dist/${name}`).isFile())
    .map((name) => name.replaceAll("\\", "/"))
    .sort();
  const digest = createHash("sha256");
  for (const name of files) digest.update(readFileSync(`dist/${name}`));
  const define = { FILES: JSON.stringify(files), VERSION: JSON.stringify(digest.digest("hex").slice(0, 16)) };
  await build({ ...BUNDLE, entryPoints: ["src/offline.ts"], define });
}
