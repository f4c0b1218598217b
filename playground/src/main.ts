/**
 * The playground's page. It edits and draws, and Python in a worker does all else (src/cinbox/browser/).
 *
 * | Files | Job |
 * |---|---|
 * | `python.ts`, `protocol.ts`, `worker/` | Asking Python, and giving it the browser's engine. |
 * | `workbench.ts`, `editor/` | The open program. |
 * | `documents.ts`, `storage.ts`, `toolbar.ts` | Keeping and sharing programs. |
 * | `offline.ts`, `updates.ts` | Keeping the page itself. |
 * | `views/` | Output, steps, memory, code, and the tour. |
 */

import { lessons } from "./content";
import { lessonAt, MEMORY_SIZES, programAt, routeOfFile } from "./documents";
import { byId, element, notify } from "./dom";
import { Python, type Status } from "./python";
import { recall, remember } from "./storage";
import { Toolbar } from "./toolbar";
import { followUpdates, keepForOffline } from "./updates";
import { Inspector } from "./views/inspector";
import { byteSize } from "./views/memory";
import { routeOfLesson, Tour } from "./views/tour";
import { Workbench } from "./workbench";

const FIRST_ROUTE = routeOfFile("main.cin");

const bench = new Workbench(new Python(showStatus));
const inspector = new Inspector(bench);
const toolbar = new Toolbar(bench, go);
const tour = new Tour(bench, inspector, go);

function showStatus(status: Status): void {
  byId("loading").hidden = status.kind === "ready";
  if (status.kind === "loading") {
    byId<HTMLProgressElement>("progress").value = status.share;
    byId("loading-text").textContent = status.share < 1 ? "Fetching the compiler…" : "Starting the compiler…";
  } else if (status.kind === "broken") {
    byId("progress").hidden = true;
    byId("loading-text").textContent =
      `The compiler could not start. Reload the page to try again. (${status.message})`;
  } else {
    keepForOffline(); // Only now, so that it does not download the same files at the same time.
  }
}

/** The route that the playground or the tour was last at, if it still leads anywhere. */
function lastRoute(part: "playground" | "tour", otherwise: string): string {
  const route = recall(`route:${part}`);
  return typeof route === "string" && programAt(route) ? route : otherwise;
}

function go(route: string): void {
  history.pushState(null, "", `#${route}`);
  openRoute();
}

function openRoute(): void {
  const asked = location.hash.slice(1);
  if (asked && !programAt(asked)) notify("That link is damaged or out of date, so here is your own program.");
  const route = programAt(asked) ? asked : lastRoute("playground", FIRST_ROUTE);
  const program = programAt(route);
  const lesson = lessonAt(route);
  if (!program) return;
  if (!route.startsWith("shared=")) remember(lesson ? "route:tour" : "route:playground", route);

  bench.open(route, program);
  toolbar.opened();
  tour.show(lesson);
  inspector.opened();
  document.title = `${lesson?.title ?? program.name} · cinbox playground`;
  showLink("to-playground", lastRoute("playground", FIRST_ROUTE), !lesson);
  showLink("to-tour", lessons[0] ? lastRoute("tour", routeOfLesson(lessons[0])) : "", Boolean(lesson));
}

function showLink(id: string, route: string, isCurrent: boolean): void {
  const link = byId<HTMLAnchorElement>(id);
  link.href = `#${route}`;
  link.hidden = !route;
  link.ariaCurrent = isCurrent ? "page" : null;
}

function pressShortcut(event: KeyboardEvent): void {
  const withCommand = event.ctrlKey || event.metaKey;
  if (withCommand && event.key === "Enter" && event.shiftKey) inspector.step();
  else if (withCommand && event.key === "Enter") inspector.run();
  else if (withCommand && event.key === ".") inspector.stop();
  else if (event.altKey && event.shiftKey && event.code === "KeyF") bench.editor.format();
  else return;
  event.preventDefault();
}

byId("memory-size").append(...MEMORY_SIZES.map((size) => element("option", { value: String(size) }, byteSize(size))));
addEventListener("hashchange", openRoute);
addEventListener("keydown", pressShortcut);
openRoute();
followUpdates().catch(console.warn);
