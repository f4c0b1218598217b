"""The browser's side of `cinbox.browser`, played by wasmtime. It has a small stack, as a browser's worker does."""

import json

import wasmtime

from cinbox.abi.pages import PAGE_SIZE, ZERO_PAGE
from cinbox.browser.requests import Playground

STACK_BYTES = 500_000
STOP = '(module (func (export "stop") unreachable))'  # Its frame is function 0, which is an import to the guest.


class Guest:
    def __init__(self, worker, code, pages, host):
        self.store = store = wasmtime.Store(worker.engine)
        nothing = wasmtime.FuncType([], [])

        def mark_stack():
            worker.room -= STACK_BYTES // 8  # wasmtime does not tell, so each mark is taken to be deeper.

        self.worker = worker
        stop = wasmtime.Instance(store, wasmtime.Module(worker.engine, STOP), []).exports(store)["stop"]
        imports = [wasmtime.Func(store, nothing, host), stop, wasmtime.Func(store, nothing, mark_stack)]
        self.exports = wasmtime.Instance(store, wasmtime.Module(worker.engine, code), imports).exports(store)
        self.exports["memory"].grow(store, pages)
        self.bytes = memoryview(self.exports["memory"].get_buffer_ptr(store)).cast("B")

    def enter(self):
        try:
            self.exports["enter"](self.store)
        except wasmtime.Trap as error:
            return "\n".join(["Error", *browser_frames(error)])
        finally:
            self.worker.room = STACK_BYTES
        return ""

    def read(self, address, into):
        into[:] = self.bytes[address : address + len(into)]

    def write(self, address, data):
        self.bytes[address : address + len(data)] = data

    def clear(self, address, count):
        self.write(address, bytes(count))

    def nonzero_pages(self, start, end):
        pages = (page for page in range(start, end, PAGE_SIZE) if self.bytes[page : page + PAGE_SIZE] != ZERO_PAGE)
        return [edge for page in pages for edge in (page, page + PAGE_SIZE)]

    def close(self):
        self.bytes.release()


def browser_frames(trap):
    return [f"at wasm://wasm/0:wasm-function[{each.func_index}]:{each.module_offset:#x}" for each in trap.frames]


class Page:
    """Plays the worker, and asks as the page does."""

    def __init__(self, folder):
        self.engine = wasmtime.Engine()
        self.room = STACK_BYTES
        self.output = b""
        self.is_cancelled = False
        self.playground = Playground(self, str(folder))

    def instantiate(self, code, pages, host):
        return Guest(self, code, pages, host)

    def stack_room(self):
        return self.room

    def wants_stop(self):
        return self.is_cancelled

    def print(self, data, is_error):
        self.output += data

    def ask(self, method, **request):
        usual = {"name": "main.cin", "input": "", "isLastInput": False, "unfolded": {}, "breakpoints": []}
        return json.loads(self.playground.answer(method, json.dumps(usual | request)))
