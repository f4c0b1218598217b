/** Prints the figures of docs/playground.md. Each is a median, with the least and the most. */

import { readdirSync, readFileSync, statSync } from "node:fs";
import { loadavg } from "node:os";
import type { Page } from "playwright-core";
import { openSite, shows, write } from "./browser";

const VISITS = 5;
const EDITS = 15;
const SCRUBS = 40;

/** It takes over 100,000 steps, with a tree on the heap and calls on the stack. */
const LONG_RUN = readFileSync("examples/tree.cin", "utf-8")
  .replace("for (var key : keys) {", "for (int key = 0; key < 3000; key++) {")
  .replace("insert(root, key)", "insert(root, key * 7919 % 3001)");

/** In milliseconds. Processor time is that of all the browser's processes, and depends less on the machine's load. */
interface Times {
  clock: number;
  processor: number;
}

function report(title: string, all: Times[]): void {
  const summary = (kind: keyof Times) => {
    const sorted = all.map((times) => Math.round(times[kind])).sort((first, second) => first - second);
    return `${kind} ${sorted[sorted.length >> 1]} ms (${sorted[0]} to ${sorted.at(-1)})`;
  };
  console.log(`${title}: ${summary("clock")}, ${summary("processor")}`);
}

async function processorTime(): Promise<number> {
  const { processInfo } = await browserSession.send("SystemInfo.getProcessInfo");
  return 1000 * processInfo.reduce((total, { cpuTime }) => total + cpuTime, 0);
}

/** Runs in the page. Gives the time of the first frame after an element has a text in it. */
function timeOf([selector, text]: readonly [string, string]): Promise<number> {
  return new Promise((resolve) => {
    const look = () => {
      if (!document.querySelector(selector)?.textContent?.includes(text)) return;
      observer.disconnect();
      requestAnimationFrame(() => resolve(performance.now()));
    };
    const observer = new MutationObserver(look);
    observer.observe(document, { subtree: true, childList: true, characterData: true });
    look();
  });
}

/** From the event of this type that the action causes, until the text is shown. */
async function timed(page: Page, event: string, action: () => Promise<void>, wanted: [string, string]) {
  const start = await page.evaluateHandle((type) => {
    const start = { time: 0 };
    addEventListener(type, () => Object.assign(start, { time: performance.now() }), { once: true, capture: true });
    return start;
  }, event);
  const before = await processorTime();
  const [end] = await Promise.all([page.evaluate(timeOf, wanted), action()]);
  const processor = (await processorTime()) - before;
  return { clock: end - (await start.jsonValue()).time, processor };
}

const site = await openSite();
const browserSession = await site.browser.newBrowserCDPSession();
const editorReady: Times[] = [];
const firstRun: Times[] = [];
let page = await site.browser.newPage();
for (let visit = 0; visit < VISITS; visit++) {
  await page.close();
  page = await site.browser.newPage(); // With empty caches.
  await page.waitForTimeout(1000);
  const before = await processorTime();
  const until = async (selector: string, text: string) => ({
    clock: await page.evaluate(timeOf, [selector, text] as const),
    processor: (await processorTime()) - before,
  });
  await page.goto(site.url, { waitUntil: "commit" });
  editorReady.push(await until(".cm-content", "main"));
  firstRun.push(await until("#ending", "Finished"));
}
report("The editor takes input", editorReady);
report("The first run ends", firstRun);

const edits: Times[] = [];
await write(page, readFileSync("test/sixty_lines.cin", "utf-8"));
await page.keyboard.press("ControlOrMeta+End");
for (const key of ["ArrowUp", "ArrowUp", "End", "ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
for (let edit = 1; edit <= EDITS; edit++) {
  await page.waitForTimeout(1000);
  const wanted = `edit ${"0".repeat(edit + 1)}\n`;
  edits.push(await timed(page, "keydown", () => page.keyboard.press("0"), ["#output", wanted]));
}
report("An edit's output", edits);

const stops: Times[] = [];
await write(page, "function main() { println(1)\n while (true) {} }");
for (let stop = 0; stop < VISITS; stop++) {
  await page.click("#run");
  await shows(page, "#output", "1");
  stops.push(await timed(page, "keydown", () => page.keyboard.press("Control+."), ["#ending", "Stopped at line"]));
}
report("The worker is free after Stop", stops);

await write(page, LONG_RUN);
await page.click("#step");
await shows(page, "#position", "Step 1 of");
const steps = Number(await page.getAttribute("#timeline", "max")) - 1;
const scrubs: Times[] = [];
for (let scrub = 1; scrub <= SCRUBS; scrub++) {
  const position = 1 + ((scrub * 61_803) % steps);
  const wanted = `Step ${position.toLocaleString("en")} of`;
  scrubs.push(await timed(page, "input", () => page.fill("#timeline", String(position)), ["#position", wanted]));
}
report(`Scrubbing ${steps} steps`, scrubs);

const sizes = readdirSync("dist", { recursive: true }).map((name) => statSync(`dist/${name}`).size);
console.log(`dist: ${(sizes.reduce((total, size) => total + size) / 2 ** 20).toFixed(1)} MiB`);
console.log(`Chromium ${site.browser.version()}, with a load average of ${loadavg()[0]?.toFixed(1)}`);
await site.close();
