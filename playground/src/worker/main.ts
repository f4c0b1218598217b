/**
 * The worker, in which Python answers the page's requests one at a time.
 *
 * While a program runs, no message reaches a worker, and a page without special headers shares no memory with it.
 * So each request has a *ticket*, the URL of a blob. The page revokes that to cancel the request, and the worker can
 * find this out at any time, by trying to read it.
 */

import type { PyBuffer } from "pyodide/ffi";
import type { FromWorker, ToWorker } from "../protocol";
import { instantiate, stackRoom, withBytes } from "./engine";
import { loadPython } from "./load";

function send(message: FromWorker): void {
  self.postMessage(message);
}

function isRevoked(url: string): boolean {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", url, false);
    request.send();
    return request.status !== 200;
  } catch {
    return true;
  }
}

async function serve(): Promise<void> {
  let ticket = "";
  const pyodide = await loadPython((share) => send({ kind: "progress", share }));
  const surroundings = {
    instantiate,
    stack_room: stackRoom,
    wants_stop: () => isRevoked(ticket),
    print: (data: PyBuffer, isError: boolean) =>
      send({ kind: "output", bytes: withBytes(data, (bytes) => bytes.slice()), isError }),
  };
  const playground = pyodide.pyimport("cinbox.browser.requests").Playground(surroundings, "/files");
  self.onmessage = ({ data }: MessageEvent<ToWorker>) => {
    ticket = data.ticket;
    try {
      send({ kind: "answer", answer: playground.answer(data.method, data.request) });
    } catch (error) {
      fail(error);
    }
  };
  send({ kind: "ready" });
}

function fail(error: unknown): void {
  console.error(error);
  send({ kind: "failure", message: String(error).trim().split("\n").at(-1) ?? "" });
}

serve().catch(fail);
