/** Prints the figures of docs/playground.md. Times are taken inside the page, by its own clock. */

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

/** The same program, but for a number that it prints. */
function sixtyLines(number: number): string {
  return readFileSync("test/sixty_lines.cin", "utf-8").replace('"edit 0"', `"edit ${number}"`);
}

function report(title: string, times: number[]): void {
  const sorted = times.toSorted((first, second) => first - second).map(Math.round);
  console.log(`${title}: median ${sorted[sorted.length >> 1]} ms, best ${sorted[0]}, worst ${sorted.at(-1)}`);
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
  const [end] = await Promise.all([page.evaluate(timeOf, wanted), action()]);
  return end - (await start.jsonValue()).time;
}

const site = await openSite();
const editorReady: number[] = [];
const firstRun: number[] = [];
let page = await site.browser.newPage();
for (let visit = 0; visit < VISITS; visit++) {
  await page.close();
  page = await site.browser.newPage(); // With empty caches.
  await page.goto(site.url, { waitUntil: "commit" });
  editorReady.push(await page.evaluate(timeOf, [".cm-content", "main"] as const));
  firstRun.push(await page.evaluate(timeOf, ["#ending", "Finished"] as const));
}
report("The editor takes input", editorReady);
report("The first run ends", firstRun);

const edits: number[] = [];
for (let edit = 1; edit <= EDITS; edit++) {
  await page.waitForTimeout(1000);
  edits.push(await timed(page, "beforeinput", () => write(page, sixtyLines(edit)), ["#output", `edit ${edit}\n`]));
}
report("An edit's output", edits);

const stops: number[] = [];
await write(page, "function main() { println(1)\n while (true) {} }");
for (let stop = 0; stop < VISITS; stop++) {
  await page.click("#run");
  await shows(page, "#output", "1");
  stops.push(await timed(page, "click", () => page.click("#stop"), ["#ending", "Stopped at line"]));
}
report("The worker is free after Stop", stops);

await write(page, LONG_RUN);
await page.click("#step");
await shows(page, "#position", "Step 1 of");
const steps = Number(await page.getAttribute("#timeline", "max")) - 1;
const scrubs: number[] = [];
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
