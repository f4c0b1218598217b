/** Serves dist as a plain static host would, and opens it in Chromium. CHROMIUM may give that program's path. */

import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import sirv from "sirv";

const PROGRAMS = ["chromium", "chromium-browser", "google-chrome"];
const FOLDER = "/some/folder/"; // The playground need not be at a host's root.

export interface Site {
  browser: Browser;
  url: string;
  /** Scripts that are served in the place of dist's, by name. */
  updates: Map<string, string>;
  /** Stops serving, and leaves the browser open. */
  goOffline(): void;
  close(): Promise<void>;
}

export async function openSite(): Promise<Site> {
  const files = sirv("dist", { etag: true });
  const updates = new Map<string, string>();
  const server = createServer((request, response) => {
    request.url = request.url?.replace(FOLDER, "/");
    const script = updates.get(request.url?.slice(1) ?? "");
    if (script) response.writeHead(200, { "content-type": "text/javascript" }).end(script);
    else files(request, response);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-quic"] });
  const goOffline = () => server.close().closeAllConnections();
  return {
    browser,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${FOLDER}`,
    updates,
    goOffline,
    async close() {
      await browser.close();
      goOffline();
    },
  };
}

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found =
    process.env.CHROMIUM ?? PROGRAMS.flatMap((name) => folders.map((at) => join(at, name))).find(existsSync);
  if (!found) throw new Error("The tests need Chromium: put it on PATH, or give its path in CHROMIUM");
  return found;
}

/** Replaces the program, as pasting would. */
export async function write(page: Page, source: string): Promise<void> {
  await page.locator(".cm-content").focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(source);
}

/** Waits until an element has this text in it. */
export function shows(page: Page, selector: string, text: string | RegExp): Promise<void> {
  return page.locator(selector, { hasText: text }).first().waitFor({ state: "attached" });
}

export async function goToStep(page: Page, position: number): Promise<void> {
  await page.locator("#timeline").fill(String(position));
  await shows(page, "#position", `Step ${position.toLocaleString("en")} of`);
}
