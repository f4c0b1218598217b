/** Runs conformance cases in the page's own worker, and compares what they print with what the command prints. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import type { Ending, FromWorker } from "../src/protocol";
import { PYTHON } from "../tools/python";
import { openSite } from "./browser";

const ONE_CASE_IN = 12;

interface Case {
  title: string;
  request: object;
  output: string; // In hexadecimal.
  status: number;
  isSandboxed: boolean;
}

const cases: Case[] = JSON.parse(
  execFileSync(PYTHON, ["test/cases.py", String(ONE_CASE_IN)], { encoding: "utf-8", maxBuffer: 1 << 28 }),
);
const site = await openSite();
after(() => site.close());
const page = await site.browser.newPage();
await page.goto(`${site.url}icon.svg`);

function startWorker() {
  return page.evaluateHandle(async () => {
    const worker = new Worker("worker.js", { type: "module" });
    await new Promise((resolve) => {
      worker.onmessage = ({ data }) => data.kind === "ready" && resolve(null);
    });
    return worker;
  });
}

/** Runs in the page. */
function run(worker: Worker, request: string): Promise<{ printed: string; last: FromWorker }> {
  let printed = "";
  worker.postMessage({ method: "run", request, ticket: URL.createObjectURL(new Blob(["wanted"])) });
  return new Promise((resolve) => {
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      if (data.kind !== "output") resolve({ printed, last: data });
      else if (!data.isError) printed += Array.from(data.bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    };
  });
}

let worker = await startWorker();

for (const { title, request, output, status, isSandboxed } of cases) {
  test(title, async (context) => {
    const { printed, last } = await worker.evaluate(run, JSON.stringify(request));
    if (last.kind !== "answer") {
      await worker.evaluate((failed) => failed.terminate());
      worker = await startWorker();
      assert.fail(JSON.stringify(last));
    }
    const ending: Ending = JSON.parse(last.answer);
    const problems = "problems" in ending ? ending.problems : [];
    if (!isSandboxed && problems[0]?.message.includes("capability disabled"))
      return context.skip("It needs a capability");
    assert.ok(printed === output, `It printed something else, and ended with ${last.answer.slice(0, 300)}`);
    assert.equal(ending.kind === "exit" ? ending.status : 1, status, last.answer.slice(0, 300));
  });
}
