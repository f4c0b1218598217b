/** The browser's WebAssembly engine, as src/cinbox/browser/engine.py asks for it. It knows nothing of the guest. */

import type { PyBuffer, PyCallable } from "pyodide/ffi";

const PAGE_BYTES = 4096;
const MOST_NARROW_PAGES = 1 << 16;
const WORD_BYTES = 8;
const BALLAST = new Array(512).fill(0);

// A guest's call stack is read from an exception, which by default keeps only ten frames.
Error.stackTraceLimit = 24;

/** Lends the bytes of a Python object, which lie in Pyodide's own memory. */
export function withBytes<T>(object: PyBuffer, use: (bytes: Uint8Array) => T): T {
  const buffer = object.getBuffer("u8");
  try {
    return use(buffer.data as Uint8Array);
  } finally {
    buffer.release();
  }
}

export function instantiate(code: PyBuffer, pages: number, host: PyCallable): Guest | undefined {
  try {
    const module = withBytes(code, (bytes) => new WebAssembly.Module(bytes.slice()));
    return new Guest(module, pages, host.copy() as PyCallable);
  } catch (error) {
    console.warn(error);
    return undefined;
  }
}

/** Measures the free stack by filling it. The arguments make up most of a frame, however the function is compiled. */
export function stackRoom(): number {
  let frames = 0;
  const descend = () => {
    frames++;
    Reflect.apply(descend, undefined, BALLAST);
  };
  try {
    descend();
  } catch {
    // It always ends so.
  }
  return frames * BALLAST.length * WORD_BYTES;
}

class Guest {
  private entry: () => void;
  private bytes: Uint8Array<ArrayBuffer>;

  constructor(
    module: WebAssembly.Module,
    pages: number,
    private readonly host: PyCallable,
  ) {
    const stop = () => {
      throw new Error("The guest has stopped");
    };
    const { exports } = new WebAssembly.Instance(module, { cinbox: { host: () => host(), stop, mark_stack() {} } });
    const memory = exports.memory as WebAssembly.Memory;
    memory.grow(pages < MOST_NARROW_PAGES ? pages : (BigInt(pages) as never)); // A 64-bit memory takes a BigInt.
    this.bytes = new Uint8Array(memory.buffer);
    this.entry = exports.enter as () => void;
  }

  enter(): string {
    try {
      this.entry();
      return "";
    } catch (error) {
      if (!(error instanceof Error) || error.name === "PythonError") throw error;
      return `${error.name}\n${error.stack}`;
    }
  }

  read(address: number, into: PyBuffer): void {
    withBytes(into, (target) => target.set(this.bytes.subarray(address, address + target.length)));
  }

  write(address: number, data: PyBuffer): void {
    withBytes(data, (source) => this.bytes.set(source, address));
  }

  clear(address: number, count: number): void {
    this.bytes.fill(0, address, address + count);
  }

  nonzero_pages(start: number, end: number): number[] {
    const edges: number[] = [];
    for (let page = start; page < end; page += PAGE_BYTES) {
      if (isZero(new Int32Array(this.bytes.buffer, page, PAGE_BYTES / Int32Array.BYTES_PER_ELEMENT))) continue;
      if (edges.at(-1) === page) edges.pop();
      else edges.push(page);
      edges.push(page + PAGE_BYTES);
    }
    return edges;
  }

  /** Python may hold this object for long, and a browser has room for only about a hundred memories. */
  close(): void {
    this.entry = () => {};
    this.bytes = new Uint8Array();
    this.host.destroy();
  }
}

function isZero(words: Int32Array): boolean {
  for (let index = 0; index < words.length; index++) {
    if (words[index] !== 0) return false;
  }
  return true;
}
