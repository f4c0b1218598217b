/** The page's side of the worker. Requests wait in a queue, so one that is cancelled there costs nothing. */

import type { FromWorker, Methods } from "./protocol";

/** A worker that has not given up a cancelled request after so long is replaced. */
const PATIENCE_MS = 4000;

export type Status = { kind: "loading"; share: number } | { kind: "ready" } | { kind: "broken"; message: string };

export interface Extras {
  signal?: AbortSignal;
  onOutput?: (bytes: Uint8Array<ArrayBuffer>, isError: boolean) => void;
}

interface Task extends Extras {
  method: keyof Methods;
  request: string;
  resolve(answer: string): void;
  reject(error: Error): void;
}

export class Python {
  private worker = this.newWorker();
  private isReady = false;
  private readonly queue: Task[] = [];
  private current?: { task: Task; ticket: string; watchdog?: number };

  constructor(private readonly onStatus: (status: Status) => void) {}

  /**
   * Rejects if the worker fails, or if the signal aborts the request before it has begun.
   * A run that is aborted later ends as "stopped".
   */
  async ask<M extends keyof Methods>(method: M, request: Methods[M][0], extras: Extras = {}): Promise<Methods[M][1]> {
    const answer = await new Promise<string>((resolve, reject) => {
      const task = { method, request: JSON.stringify(request), resolve, reject, ...extras };
      extras.signal?.addEventListener("abort", () => this.cancel(task), { once: true });
      this.queue.push(task);
      this.sendNext();
    });
    return JSON.parse(answer);
  }

  private newWorker(): Worker {
    const worker = new Worker("worker.js", { type: "module" });
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.receive(data);
    worker.onerror = (event) => this.receive({ kind: "failure", message: event.message ?? "worker.js is missing" });
    return worker;
  }

  private receive(message: FromWorker): void {
    switch (message.kind) {
      case "progress":
        if (!this.isReady) this.onStatus({ kind: "loading", share: message.share });
        break;
      case "ready":
        this.isReady = true;
        this.onStatus(message);
        break;
      case "output":
        this.current?.task.onOutput?.(message.bytes, message.isError);
        break;
      case "answer":
        this.finish()?.resolve(message.answer);
        break;
      case "failure":
        if (this.isReady) this.restart(message.message);
        else this.giveUp(message.message);
    }
    this.sendNext();
  }

  private sendNext(): void {
    while (this.isReady && !this.current) {
      const task = this.queue.shift();
      if (!task) return;
      if (task.signal?.aborted) {
        task.reject(task.signal.reason);
      } else {
        this.current = { task, ticket: URL.createObjectURL(new Blob(["wanted"])) };
        this.worker.postMessage({ method: task.method, request: task.request, ticket: this.current.ticket });
      }
    }
  }

  private cancel(task: Task): void {
    if (this.current?.task !== task) return;
    URL.revokeObjectURL(this.current.ticket);
    this.current.watchdog = window.setTimeout(() => this.restart("It did not stop"), PATIENCE_MS);
  }

  private finish(): Task | undefined {
    const { current } = this;
    this.current = undefined;
    clearTimeout(current?.watchdog);
    if (current) URL.revokeObjectURL(current.ticket);
    return current?.task;
  }

  /** After a failure, nothing in the worker can be trusted. */
  private restart(reason: string): void {
    this.worker.terminate();
    this.isReady = false;
    this.finish()?.reject(new Error(reason));
    this.worker = this.newWorker();
  }

  private giveUp(message: string): void {
    this.worker.terminate();
    this.onStatus({ kind: "broken", message });
  }
}

/** Work of which only the latest matters: starting it again aborts the signal of the time before. */
export class Latest {
  private controller = new AbortController();

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  restart(): AbortSignal {
    this.controller.abort();
    this.controller = new AbortController();
    return this.controller.signal;
  }
}
