/** Builds the playground into dist. It runs in the playground's folder, as npm's scripts do. */

import { rmSync } from "node:fs";
import { bundlePage } from "./page";
import { copyPython, packPython, precompileRuntime } from "./python";

rmSync("dist", { recursive: true, force: true });
precompileRuntime();
await packPython();
await bundlePage(copyPython());
console.log("The playground is in playground/dist.");
