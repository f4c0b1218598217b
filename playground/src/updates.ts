/**
 * The page's side of the service worker, offline.ts.
 *
 * A browser fetches a new version in the background, but lets it wait until every tab of the old one is closed. A reload
 * does not count as closing. So a page that finds one waiting as it opens asks it to take over, and then loads again.
 */

import { notify } from "./dom";

export function keepForOffline(): void {
  navigator.serviceWorker?.register("offline.js").catch(console.warn);
}

/** Starts a new version that is waiting, and announces one that arrives later. */
export async function followUpdates(): Promise<void> {
  const registration = navigator.serviceWorker?.controller && (await navigator.serviceWorker.getRegistration());
  if (!registration) return;
  navigator.serviceWorker.oncontrollerchange = () => location.reload();
  registration.waiting?.postMessage("take over");
  registration.onupdatefound = () => announce(registration.installing);
  announce(registration.installing);
}

function announce(version: ServiceWorker | null): void {
  version?.addEventListener("statechange", () => {
    if (version.state === "installed") notify("A new version of the playground is ready. Reload the page to use it.");
  });
}
