/**
 * The page's side of the service worker, offline.ts.
 *
 * A browser fetches a new version in the background, but lets it wait until every tab of the old one is closed. That
 * keeps a tab from mixing files of two versions. A reload does not count as closing, so the page says what to do.
 * Asking the new version to take over at once is not reliable: Chromium puts that off while the old one is serving.
 */

import { notify } from "./dom";

const NEWS = "A new version of the playground is ready. To use it, close all its tabs and open it again.";

export function keepForOffline(): void {
  navigator.serviceWorker?.register("offline.js").catch(console.warn);
}

/** Announces a new version that is waiting, or that arrives later. */
export async function followUpdates(): Promise<void> {
  const registration = navigator.serviceWorker?.controller && (await navigator.serviceWorker.getRegistration());
  if (!registration) return;
  if (registration.waiting) notify(NEWS);
  registration.onupdatefound = () => announce(registration.installing);
  announce(registration.installing);
}

function announce(version: ServiceWorker | null): void {
  version?.addEventListener("statechange", () => {
    if (version.state === "installed") notify(NEWS);
  });
}
