/** Drives the built playground as a user would. The tests share one page, and the last takes its host away. */

import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { after, test } from "node:test";
import { parseTutorial } from "../tools/tutorial";
import { goToStep, openSite, shows, write } from "./browser";

const site = await openSite();
after(() => site.close());
const context = await site.browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
context.setDefaultTimeout(60_000);
const requested: string[] = [];
const pageErrors: Error[] = [];
context.on("request", (request) => requested.push(request.url()));
const page = await context.newPage();
page.on("pageerror", (error) => pageErrors.push(error));
await page.goto(site.url);

function inMain(body: string): string {
  return `function main() {\n${body}\n}\n`;
}

async function run(source: string): Promise<void> {
  await write(page, source);
  await page.keyboard.press("ControlOrMeta+Enter");
}

async function open(route: string, tab = "output"): Promise<void> {
  await page.goto(`${site.url}#${route}`);
  await page.click(`#${tab}-tab`);
}

async function box(text: RegExp) {
  await page.evaluate(() => Promise.allSettled(document.getAnimations().map(({ finished }) => finished)));
  const found = await page.locator(".object", { hasText: text }).boundingBox();
  assert.ok(found);
  return found;
}

test("dist is at most 20 MiB", () => {
  const sizes = readdirSync("dist", { recursive: true }).map((name) => statSync(`dist/${name}`).size);
  assert.ok(sizes.reduce((total, size) => total + size) <= 20 << 20);
});

test("each language's first program runs by itself", async () => {
  const outputs = { chl: "137/60", cms: "12 squared is 144", asm: "5050", cin: "Hello, Mars!" };
  for (const [suffix, output] of Object.entries(outputs)) {
    await page.selectOption("#program-chooser", `file=main.${suffix}`);
    await shows(page, "#output", output);
    assert.ok(await page.locator(".cm-content .token-keyword").count());
  }
});

test("an error shows its line and its call stack", async () => {
  await run(`function third(int[] xs) -> int {\nreturn xs[2]\n}\n${inMain("third(new int[2])")}`);
  await shows(page, ".problem .message", "bounds-check");
  assert.deepEqual(await page.locator(".calls li").allTextContents(), ["in third, line 2", "called by main, line 5"]);
  await shows(page, ".line-error", "return xs[2]");
});

test("the editor has errors with fixes, hover, completion and formatting", async () => {
  await write(page, inMain("printn(1)"));
  await page.hover(".cm-lintRange-error");
  await page.click(".cm-diagnosticAction");
  await page.locator(".cm-content").getByText("println").hover();
  await shows(page, ".description", "println(");
  await write(page, "function main(){int total=1\nprintln(tot");
  await page.keyboard.press("Control+Space");
  await shows(page, ".cm-completionLabel", "total");
  await write(page, "function main(){println(1+2)}");
  await page.click("#format");
  await shows(page, ".cm-content", "println(1 + 2)");
});

test("a program that is typed key by key has no bracket too many", async () => {
  const lines = ["function main() {", "if (1 > 2) {", 'println("{")', "} else {", 'println("typed")', "}", "}"];
  await write(page, " ");
  await page.keyboard.type(lines.join("\n"));
  const typed = await page.locator(".cm-line").allTextContents();
  assert.deepEqual(
    typed.map((line) => line.trim()),
    lines,
  );
});

test("a closing bracket that is missing can be typed", async () => {
  await write(page, 'function main() {\nif (true) {\nprintln("closed")\n\n}');
  await page.keyboard.press("ArrowUp");
  await page.keyboard.type("}");
  await shows(page, "#output", "closed");
});

test("a program reads the box, and then asks for more", async () => {
  await page.click("#input-box summary");
  await page.fill("#input", "1");
  await run(inMain('int sum = 0\nwhile (!at_eof()) sum += read_int()\nprintln("sum ", sum)'));
  await page.locator(".prompt input:focus").fill("20");
  await page.keyboard.press("Enter");
  await page.getByText("End input").click();
  await shows(page, "#output", "sum 21");
  await page.fill("#input", "");
});

test("an endless loop streams its output, and stops", async () => {
  await run(inMain('println("begun")\nwhile (true) {}'));
  await shows(page, "#output", "begun");
  await page.click("#stop");
  await shows(page, "#ending", "Stopped at line 3");
});

test("endless output, recursion and allocation end in errors", async () => {
  await run(inMain('while (true) println("again and again and again")'));
  await shows(page, "#ending", "output limit reached");
  await shows(page, "#output", "Only the last part is shown");
  await run(`function f(int n) -> int { return f(n + 1) + 1 }\n${inMain("f(0)")}`);
  await shows(page, "#ending", "Stack overflow");
  await run(inMain("list<int[]> all\nwhile (true) all.push(new int[1000000])"));
  await shows(page, "#ending", "Heap exhausted");
});

test("a million calls fit", async () => {
  await run(`function sum(int n) -> int { return n == 0 ? 0 : n + sum(n - 1) }\n${inMain("println(sum(1000000))")}`);
  await shows(page, "#output", "500000500000");
});

test("a worker that does not survive a program is replaced", async () => {
  await run(inMain(`int a = rand()\nprintln(${"a + ".repeat(10_000)}1)`));
  await shows(page, "#ending", "started its compiler again");
  await run(inMain('println("back")'));
  await shows(page, "#output", "back");
});

test("a recording asks for input at its last step, and goes on", async () => {
  await write(page, inMain("int n = read_int()\nprintln(2 * n)"));
  await page.keyboard.press("ControlOrMeta+Shift+Enter");
  await shows(page, "#position", "Step 1 of 1");
  await page.keyboard.press("End");
  await page.fill("#step-console input", "21");
  await page.keyboard.press("Enter");
  await shows(page, "#position", "Step 2 of 2");
  await page.keyboard.press("ArrowRight");
  await shows(page, "#step-console", "42");
});

test("a list is a row that keeps still, and its garbage is marked", async () => {
  await open("example=list.cin", "steps");
  await shows(page, "#position", "Step 1 of");
  await page.locator(".cm-lineNumbers").getByText("25", { exact: true }).click();
  await page.click("#step-continue");
  await shows(page, ".line-next", "head.next = head.next.next");
  const [first, second] = [await box(/value1/), await box(/value2/)];
  assert.ok(first.y === second.y && first.x < second.x);
  await page.keyboard.press("ArrowRight");
  await shows(page, ".object.garbage", /value2/);
  assert.deepEqual(await box(/value1/), first);
  assert.equal(await page.locator("#arrows .changed").count(), 1);
  await page.keyboard.press("ArrowLeft");
  await shows(page, ".object:not(.garbage)", /value2/);
});

test("a tree's children stand below it, on their sides", async () => {
  await open("example=tree.cin", "steps");
  await shows(page, "#position", "Step 1 of");
  await goToStep(page, 60);
  const [left, root, right] = [await box(/key30/), await box(/key50/), await box(/key70/)];
  assert.ok(left.x < root.x && root.x < right.x && root.y < left.y && left.y === right.y);
});

test("the objects stay in sight beside a tall stack, and the arrows follow", async () => {
  const dive = "function dive(list<int> xs, int n) {\nint a = n\nint b = n\nif (n > 0) dive(xs, n - 1)\n}\n";
  await open("file=main.cin", "steps");
  await write(page, dive + inMain("list<int> xs = {7}\ndive(xs, 7)"));
  await shows(page, "#position", "of 26");
  await goToStep(page, 26);
  const panel = await page.locator("#steps-panel").boundingBox();
  assert.ok(await page.locator("#steps-panel").evaluate(({ scrollTop }) => scrollTop > 100));
  assert.ok(panel && (await box(/list<int>/)).y >= panel.y);
  const arrow = await page.locator("#arrows path").last().getAttribute("d");
  await page.locator("#steps-panel").evaluate((scrolled) => scrolled.scrollTo(0, 0));
  await page.locator(`#arrows path:last-child:not([d="${arrow}"])`).waitFor({ state: "attached" });
});

test("a long run can be scrubbed, and a large collection folds", async () => {
  await open("file=main.cin", "steps");
  await write(page, inMain("list<int> xs\nwhile (xs.length < 50000) {\nxs.push(xs.length)\n}"));
  await shows(page, "#position", /of 100,00\d/);
  await goToStep(page, 90_002);
  await shows(page, ".object .title", "45,000 items");
  await page.getByText("44,984 more").click();
  await shows(page, ".unfold", "44,936 more");
});

test("the stack nears its guard", async () => {
  await open("example=overflow.cin", "memory");
  await shows(page, ".region.heap .start", "0x8000");
  assert.equal(await page.locator(".gauge.near").count(), 0);
  await page.press("#timeline", "End");
  await shows(page, "#step-console", "Stack overflow");
  await shows(page, ".gauge.near", /\d+ bytes until/);
});

test("the code is tied to the lines", async () => {
  await open("example=sort.cin", "code");
  await page.locator(".block", { hasText: "; at--" }).click();
  await shows(page, ".line-linked", "at--");
  await page.locator(".cm-line", { hasText: "int at = i" }).click();
  await shows(page, ".block.linked", "int at = i");
});

test("a link carries the program and its input, as text, and replaces no work", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  await open("file=main.cin");
  await page.click("#input-box summary");
  await page.fill("#input", markup);
  await write(page, inMain(`println("${markup}", input_str())`));
  await page.click("#share");
  await shows(page, "#notice", "Copied");
  await write(page, "// My own work");
  await page.goto(await page.evaluate(() => navigator.clipboard.readText()));
  await shows(page, "#output", markup + markup);
  assert.equal(await page.locator("main img[src=x]").count(), 0);
  await page.goto(`${site.url}#shared=damaged`);
  await shows(page, "#notice", "damaged");
  await shows(page, ".cm-content", "My own work");
});

test("files open and download", async () => {
  const source = '(println "from a file")\n';
  await page.setInputFiles("#file-picker", { name: "mine.chl", mimeType: "text/plain", buffer: Buffer.from(source) });
  await shows(page, "#output", "from a file");
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  assert.deepEqual([download.suggestedFilename(), readFileSync(await download.path(), "utf-8")], ["mine.chl", source]);
});

test("the tour refuses each starter, and accepts each solution", async () => {
  const lessons = parseTutorial(readFileSync("../docs/tutorial.md", "utf-8"));
  assert.ok(lessons.length > 1);
  for (const { slug, title, exercise } of lessons) {
    if (!exercise) continue;
    await open(`lesson=${slug}`);
    await shows(page, "#lesson h1", title);
    await page.click("#check");
    await page.locator(".verdict.failed").waitFor();
    await write(page, exercise.solution);
    await page.click("#check");
    await page.locator(".verdict.solved").waitFor();
  }
});

test("a wrong answer's first wrong line is marked", async () => {
  await open("lesson=your-first-program");
  await write(page, inMain('println("Ready ")\nprintln("steady")\nprintln("Go")'));
  await page.click("#check");
  await shows(page, ".verdict.failed", "line 2 of the output");
  assert.deepEqual(await page.locator(".verdict mark").allTextContents(), ["Steady\n", "steady\n"]);
});

test("in the tour, the box is all of the input", async () => {
  await open("lesson=objects-that-link-up");
  await run(inMain('string last = ""\nwhile (!at_eof()) last = read_word()\nprintln("last: ", last)'));
  await shows(page, "#output", "last: sand");
});

test("it fits a phone", async () => {
  await page.setViewportSize({ width: 360, height: 700 });
  for (const tab of ["steps", "memory", "code", "output"]) {
    await open("example=tree.cin", tab);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  }
});

test("a second tab follows the first, and so does not overwrite its work", async () => {
  await open("file=main.cin");
  const other = await context.newPage();
  await other.goto(page.url());
  await write(page, "// From the first tab\n");
  await shows(other, ".cm-content", "From the first tab");
  await other.locator(".cm-content").pressSequentially("// From the second ");
  await shows(page, ".cm-content", "From the second");
  await shows(page, ".cm-content", "From the first tab");
  await other.close();
});

test("a new version is announced, and starts once the playground has been left", async () => {
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  for (const name of ["offline.js", "page.js"]) {
    site.updates.set(name, `${readFileSync(`dist/${name}`, "utf-8")};globalThis.isNew = true;`);
  }
  await page.reload();
  await shows(page, "#notice", "new version");
  await page.goto(new URL("/icon.svg", site.url).href);
  await page.evaluate(async (scope) => {
    const registration = await navigator.serviceWorker.getRegistration(scope);
    while (registration?.waiting || registration?.active?.state === "activating") {
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }, site.url);
  await open("file=main.cin");
  assert.equal(await page.evaluate("globalThis.isNew"), true);
  await run(inMain('println("updated")'));
  await shows(page, "#output", "updated");
});

test("on a phone, Try it brings the editor into sight", async () => {
  await open("lesson=your-first-program");
  await page.getByText("Try it").press("Enter");
  await shows(page, "#output", "This is my first program.");
  const run = await page.locator("#run:focus").boundingBox();
  assert.ok(run && run.y >= 0 && run.y < 350);
});

test("work survives a reload, with no network", async () => {
  await open("file=main.cin");
  await write(page, inMain('println("still here")'));
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  site.goOffline();
  await page.reload();
  await shows(page, "#output", "still here");
});

test("it has asked nothing of another host, and has thrown nothing", () => {
  const foreign = requested.filter(
    (url) => new URL(url).origin !== new URL(site.url).origin && !url.startsWith("data:"),
  );
  assert.deepEqual([foreign, pageErrors], [[], []]);
});
