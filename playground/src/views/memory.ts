/** Draws the memory: its regions from the highest address down, and a gauge of the half that heap and stack share. */

import { byId, counted, element } from "../dom";
import type { Memory, Region } from "../protocol";

const MOST_PAGES_DRAWN = 96;
const UNITS = ["bytes", "KiB", "MiB", "GiB"];

const REGIONS: Record<Region["kind"], { title: string; about: string }> = {
  stack: { title: "Stack", about: "The calls under way. It grows down." },
  free: { title: "Free", about: "" },
  guard: { title: "Guard", about: "If the stack gets here, it has overflowed." },
  heap: { title: "Heap", about: "Objects and collections. It grows up." },
  unused: { title: "Unused", about: "" },
  data: { title: "Data", about: "Globals and literals." },
};

export function byteSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${UNITS[power]}`;
}

export function drawMemory(memory: Memory | null): void {
  byId("memory-summary").textContent = memory ? summary(memory) : "";
  if (!memory) {
    byId("memory").replaceChildren();
    return;
  }
  const regions = memory.regions.toReversed().map((region) => regionView(region, memory));
  byId("memory").replaceChildren(gauge(memory), element("div.regions", {}, ...regions));
}

function summary({ pagesInUse, pageSize, collections }: Memory): string {
  const pages = `${counted(pagesInUse, "page")} of ${byteSize(pageSize)} in use`;
  return collections ? `${pages}, after ${counted(collections, "collection")}` : pages;
}

function gauge({ regions }: Memory): HTMLElement {
  const shared = regions.filter(({ kind }) => kind !== "data" && kind !== "unused");
  const sizeOf = (wanted: string) =>
    shared.map(({ kind, start, end }) => (kind === wanted ? end - start : 0)).reduce((a, b) => a + b);
  const bars = shared.map(({ kind, start, end }) => {
    const bar = element("span", { className: kind, hidden: start === end });
    bar.style.flexGrow = String(end - start);
    return bar;
  });
  const room = `${byteSize(sizeOf("free"))} until the stack meets its guard`;
  const labels = element(
    "div.gauge-labels",
    {},
    ...["Heap →", room, "← Stack"].map((text) => element("span", {}, text)),
  );
  const view = element("div.gauge", {}, element("div.gauge-bar", {}, ...bars), labels);
  view.classList.toggle("near", sizeOf("free") < sizeOf("stack") / 4);
  return view;
}

function regionView(region: Region, memory: Memory): HTMLElement {
  const { title, about } = REGIONS[region.kind];
  const address = (value: number) => `0x${value.toString(16).padStart((memory.size - 1).toString(16).length, "0")}`;
  const places = region.places
    .toReversed()
    .map((place) => element("li", {}, element("span.address", {}, address(place.address)), place.name));
  const heading = element(
    "div.heading",
    {},
    element("strong", {}, title),
    element("span.size", {}, byteSize(region.end - region.start)),
    element("span.about", {}, about),
  );
  return element(
    `div.region.${region.kind}`,
    {},
    element("span.address.start", {}, address(region.start)),
    element(
      "div.content",
      {},
      heading,
      pagesView(region, memory.pageSize, address),
      places.length > 0 && element("ul", {}, ...places),
    ),
  );
}

function pagesView({ pages, pagesInUse }: Region, pageSize: number, address: (value: number) => string) {
  const squares: HTMLElement[] = [];
  for (const { start, end } of pages) {
    for (let page = start; page < end && squares.length < MOST_PAGES_DRAWN; page += pageSize) {
      squares.push(element("span.page", { title: `The page at ${address(page)}` }));
    }
  }
  return pagesInUse > 0 && element("div.pages", {}, ...squares, element("span.count", {}, counted(pagesInUse, "page")));
}
