/** The service worker. It keeps one whole version of the playground, so that a later visit needs no network. */

declare const FILES: string[];
declare const VERSION: string;

/** TypeScript's own types for a service worker cannot be in one project with those for a page. */
interface Lifetime {
  waitUntil(work: Promise<unknown>): void;
}
declare const self: {
  registration: { scope: string };
  clients: { claim(): Promise<void> };
  oninstall(event: Lifetime): void;
  onactivate(event: Lifetime): void;
  onfetch(event: { request: Request; respondWith(response: Promise<Response>): void }): void;
};

const PREFIX = `cinbox ${self.registration.scope} `;
const CACHE = PREFIX + VERSION;

async function fillCache(): Promise<void> {
  const cache = await caches.open(CACHE);
  await cache.addAll(["./", ...FILES].map((name) => new Request(name, { cache: "no-cache" })));
}

async function takeOver(): Promise<void> {
  const stale = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(stale.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function respond(request: Request): Promise<Response> {
  const kept = await caches.match(request, { cacheName: CACHE, ignoreSearch: true, ignoreVary: true });
  // A browser refuses to show a page from a response that was redirected.
  return kept && !kept.redirected ? kept : fetch(request);
}

self.oninstall = (event) => event.waitUntil(fillCache());
self.onactivate = (event) => event.waitUntil(takeOver());
self.onfetch = (event) => event.respondWith(respond(event.request));

export {};
