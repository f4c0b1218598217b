/** Making elements. A child that is a string becomes text, so nothing that a program holds or prints can be markup. */

import { createElement, type IconNode } from "lucide";

type Child = Node | string | false | null | undefined;

/** `tag` may end in classes, as in "div.row.wide". A property that has a hyphen is set as an attribute. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag | `${Tag}.${string}`,
  properties: Partial<HTMLElementTagNameMap[Tag]> & { [attribute: `${string}-${string}`]: string } = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name as Tag);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-")) made.setAttribute(key, String(value));
    else Object.assign(made, { [key]: value });
  }
  made.append(...children.filter((child): child is Node | string => Boolean(child)));
  return made;
}

/** An element of index.html. */
export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}`);
  return found as T;
}

export function icon(shape: IconNode): SVGElement {
  return createElement(shape, { class: "icon", "aria-hidden": "true" });
}

/** Gives a button of index.html its icon and its action. */
export function setUpButton(id: string, shape: IconNode, action: () => void): HTMLButtonElement {
  const button = byId<HTMLButtonElement>(id);
  button.prepend(icon(shape));
  button.onclick = action;
  return button;
}

let noticeTimer = 0;

/** Shows a short message for a few seconds. */
export function notify(text: string): void {
  const notice = byId("notice");
  notice.textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => notice.replaceChildren(), 4000);
}

export function download(name: string, content: BlobPart[]): void {
  const href = URL.createObjectURL(new Blob(content, { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
