"""Makes a C library: library.ll, a C function for each function of the program, and an adapter for each callback.

abi/c_library.py has the design. A C function puts its arguments into the slots of a frame, and enters the guest. An
adapter runs on the host's stack, and calls a callback with the values of the outgoing slots.
"""

from __future__ import annotations

import mmap
import re
from pathlib import Path
from string import Template
from typing import NamedTuple

from ..abi import c_library as abi
from ..abi.c_interface import Form, Interface, Prototype
from ..abi.layout import CONTROL, ENGINE_PAGE, MAX_MEM_SIZE, MIN_MEM_SIZE, ORIGIN, WORD, MemoryMap, round_up
from ..abi.native import MARGIN_BYTES, PRIVATE
from ..base.source import encode
from .formulas import memory_map_for
from .launching import SPARE_STACK_BYTES, constant, filling_function, link, memory_functions
from .module import ATTRIBUTES, ModuleWriter
from .stacks import stack_functions
from .toolchain import compile_object, host_triple

# They lie below the private words of abi/native.py.
_OWN_WORDS = (
    "state",  # Idle, running, or in a callback that may call again.
    "frame",  # The incoming slots of the innermost call.
    "host_stack",  # The host's stack pointer at that call.
    "guest_stack",  # Where the frames of the next call start.
    "error",  # What NAME_error returns.
    "code",  # Of the failure that is being reported.
    "is_captured",  # What the guest writes goes to the text of the error.
    "inner_code",  # Of the last call that the current callback has made.
    "nesting",
    "host_stack_low",
    "host_stack_reserve",  # How many bytes above that callbacks must leave; 0 if it is not known.
    "is_paused",
    "fuel_aside",
    "graces",  # How often a collection has been given more steps.
    "pages",  # The whole mapping, which starts with the text of the error.
    "mapped",
)
_ERROR_BYTES = MARGIN_BYTES
# The memory starts this far into a page. So the private words and a short call's frames share that page with the
# control words, which saves an instance a tenth of its time and a third of its memory.
_PAGE_OFFSET = 1024
_ENDLESS = 1 << 62

_CONSTANTS = {
    "attributes": f"{ATTRIBUTES} uwtable",
    "idle": 0,
    "running": 1,
    "in_callback": 2,
    "misuse": abi.ERROR_MISUSE,
    "stack_overflow": abi.ERROR_STACK_OVERFLOW,
    "instruction_limit": abi.ERROR_INSTRUCTION_LIMIT,
    "no_callback": abi.NO_CALLBACK,
    "start_number": abi.START_NUMBER,
    "result_slot": abi.RESULT_SLOT,
    "first_argument_slot": abi.FIRST_ARGUMENT_SLOT,
    "most_nesting": abi.MOST_NESTING,
    "measured_nesting": 3,
    "least_mem_size": MIN_MEM_SIZE,
    "most_mem_size": MAX_MEM_SIZE,
    "least_stack": abi.LEAST_STACK_BYTES,
    "most_default_stack": abi.MOST_DEFAULT_STACK_BYTES,
    "margin": MARGIN_BYTES,
    "error_bytes": _ERROR_BYTES,
    "longest_error": _ERROR_BYTES - WORD - 1,
    "below_stack": _ERROR_BYTES + SPARE_STACK_BYTES,
    "besides_stack": _ERROR_BYTES + SPARE_STACK_BYTES + _PAGE_OFFSET,
    "margins": 2 * MARGIN_BYTES - _PAGE_OFFSET,
    "endless": _ENDLESS,
    "report_steps": 1 << 24,
    "grace_steps": 1 << 15,
    "least_graces": 1 << 10,
    "bytes_per_grace": 1 << 12,  # So a collection may take 8 steps for each byte of the memory.
    **{f"{name}_option": number for number, name in enumerate(abi.OPTIONS)},
}


class Defaults(NamedTuple):
    """What an instance is like if its options are all 0."""

    map: MemoryMap
    is_map_fixed: bool  # The program is written for its addresses, so no other `mem_size` will do.
    max_instructions: int
    segments: list[tuple[int, bytes]]
    report_segments: list[tuple[int, bytes]]  # They are copied in for each failure, and so cost nothing before one.


def link_library(
    writer: ModuleWriter, name: str, symbols: list[str], interface: Interface, defaults: Defaults, file: str, cpu: str
) -> bytes:
    """Returns libNAME.so, whose functions have these `symbols`. Raises Error if the C compiler cannot link it."""
    triple = host_triple()
    numbered = enumerate(zip(symbols, interface.functions, strict=True), abi.FIRST_FUNCTION_NUMBER)
    around = [
        Path(__file__).with_suffix(".ll").read_text(encoding="utf-8"),
        *(_c_function(symbol, number, function) for number, (symbol, function) in numbered),
        _adapters(interface.callbacks),
    ]
    pieces = [writer.write(), stack_functions(triple), memory_functions()]
    pieces += [
        filling_function("fill", defaults.segments),
        filling_function("fill_for_report", defaults.report_segments),
    ]
    text = "\n".join([*pieces, _filled_in("\n".join(around), name, interface, defaults, file)])
    return link(compile_object(text, triple, cpu), "library", "-shared", f"-Wl,-soname,lib{name}.so")


def _filled_in(text: str, name: str, interface: Interface, defaults: Defaults, file: str) -> str:
    offsets = {word: index * WORD for word, index in CONTROL.items()} | PRIVATE
    own_start = min(PRIVATE.values()) - WORD * len(_OWN_WORDS)
    offsets |= {word: own_start + index * WORD for index, word in enumerate(_OWN_WORDS)}
    option_bytes = WORD * (len(abi.OPTIONS) + len(interface.callbacks))
    options_start = own_start - option_bytes
    offsets |= {word: options_start + index * WORD for index, word in enumerate((*abi.OPTIONS, "callbacks"))}
    most_slots = max(sum(each.form.outgoing_slots for each in callback.parameters) for callback in interface.callbacks)
    outgoing = options_start - WORD * most_slots

    where = defaults.map
    least_size = where.mem_size if defaults.is_map_fixed else where.data_end
    needed = f"{where.mem_size} for this program" if defaults.is_map_fixed else f"at least {least_size} for its data"
    errors = {
        "no_instance": "The instance is NULL",
        "in_a_call": "The instance is in a call, and only an extern or a channel can call it again",
        "no_room": "Cannot reserve address space for the instance's memory",
        "wrong_size": f"mem_size must be {needed}",
    }
    texts = {"empty_text": "", **{error: f"{file}: {message}" for error, message in errors.items()}}
    values = {
        **_CONSTANTS,
        **_memory_layout(defaults),
        "fixed_texts": "\n".join(_fixed_text(symbol, encode(content)) for symbol, content in texts.items()),
        "name": name,
        "option_bytes": option_bytes,
        "outgoing": outgoing,
        "stack_top": outgoing,
        "stack_kept": -round_up(-outgoing, MARGIN_BYTES) - _PAGE_OFFSET,
        "dont_need": mmap.MADV_DONTNEED,
        "default_mem_size": where.mem_size,
        "least_usable_size": least_size,
        "most_usable_size": where.mem_size if defaults.is_map_fixed else MAX_MEM_SIZE,
        "default_max_instructions": min(defaults.max_instructions or _ENDLESS, _ENDLESS),
    }
    text = re.sub(r"\$at\((\w+)\)", lambda found: f"getelementptr i8, ptr %memory, i64 {offsets[found[1]]}", text)
    return Template(text).substitute(values)


def _fixed_text(symbol: str, content: bytes) -> str:
    """Defines a string as the host gets them all: its length is in the word before it, and a zero byte follows it."""
    whole = len(content).to_bytes(WORD, "little") + content + b"\0"
    return (
        f"@{symbol}.whole = private constant {constant(whole)}, align {WORD}\n"
        f"@{symbol} = private alias i8, getelementptr (i8, ptr @{symbol}.whole, i64 {WORD})"
    )


def _memory_layout(defaults: Defaults) -> dict[str, object]:
    """The code that works out the map for `%mem_size`, the size of the memory, and the stores to the control words."""
    if defaults.is_map_fixed:  # The segments have its control words.
        return {"map_lines": "", "memory_end": defaults.map.engine_pages * ENGINE_PAGE, "control_stores": ""}
    lines: list[str] = []
    where, data_end = memory_map_for("%mem_size", lines), defaults.map.data_end
    words: dict[str, object] = dict(where.control_words())
    lines += [
        f"  %is_above_data = icmp uge i64 {words['heap_base']}, {ORIGIN + data_end}",
        f"  %heap = select i1 %is_above_data, i64 {words['heap_base']}, i64 {ORIGIN + round_up(data_end, 16)}",
    ]
    words |= dict.fromkeys(("heap_base", "heap_end", "heap_high"), "%heap")
    stores = (
        f"  %{word}.word = getelementptr i64, ptr %memory, i64 {CONTROL[word]}\n  store i64 {value}, ptr %{word}.word"
        for word, value in words.items()
    )
    memory_end = where.engine_pages * ENGINE_PAGE
    return {"map_lines": "\n".join(lines), "memory_end": memory_end, "control_stores": "\n".join(stores)}


def _c_types(form: Form) -> list[str]:
    """LLVM's types for the C parameters of one value. A bool fills only the first byte of its slot."""
    if form.has_size:
        return ["ptr", "i64"]
    return [{Form.FLOAT: "double", Form.BOOL: "i8", Form.STRING: "ptr"}.get(form, "i64")]


def _c_function(symbol: str, number: int, function: Prototype) -> str:
    parameters, lines, slot = ["ptr %memory"], [], abi.FIRST_ARGUMENT_SLOT
    for value in function.parameters:
        words = [f"{type} %in{slot + position}" for position, type in enumerate(_c_types(value.form))]
        parameters += words
        if value.form is Form.STRING:
            lines.append(f"%length{slot} = call i64 @strlen_or_zero({words[0]})")
            words.append(f"i64 %length{slot}")
        elif value.form is Form.BOOL:
            lines.append(f"%wide{slot} = zext {words[0]} to i64")
            words = [f"i64 %wide{slot}"]
        for word in words:
            lines += [f"%slot{slot} = getelementptr i64, ptr %frame, i64 {slot}", f"store {word}, ptr %slot{slot}"]
            slot += 1
    lines += [
        f"%code = call i32 @enter(ptr %memory, i64 {number}, ptr %frame)",
        "%has_succeeded = icmp eq i32 %code, 0",
        "br i1 %has_succeeded, label %results, label %done",
        "results:",
    ]
    for position, type in enumerate(_c_types(function.result.form) if function.result else []):
        parameters.append(f"ptr %out{position}")
        lines += [  # A result that is not wanted goes to the frame.
            *_load_outgoing(f"%result{position}", type, abi.RESULT_SLOT + position),
            f"%is_wanted{position} = icmp ne ptr %out{position}, null",
            f"%to{position} = select i1 %is_wanted{position}, ptr %out{position}, ptr %frame",
            f"store {type} %result{position}, ptr %to{position}",
        ]
    body = "\n".join([f"%frame = alloca [{slot} x i64]", *lines, "br label %done", "done:", "ret i32 %code"])
    return f"define i32 @{symbol}({', '.join(parameters)}) $attributes {{\n{body}\n}}"


def _load_outgoing(name: str, type: str, slot: int) -> list[str]:
    return [f"{name}.at = call ptr @outgoing(ptr %memory, i64 {slot})", f"{name} = load {type}, ptr {name}.at"]


def _adapters(callbacks: list[Prototype]) -> str:
    table = ", ".join(f"ptr @adapter{number}" for number in range(len(callbacks)))
    definitions = (_adapter(number, callback) for number, callback in enumerate(callbacks))
    return "\n".join([f"@adapters = private constant [{len(callbacks)} x ptr] [{table}]", *definitions])


def _adapter(number: int, callback: Prototype) -> str:
    lines = [
        "%context.at = $at(context)",
        "%context = load ptr, ptr %context.at",
        "%callbacks = $at(callbacks)",
        f"%callback.at = getelementptr ptr, ptr %callbacks, i64 {number}",
        "%callback = load ptr, ptr %callback.at",
    ]
    arguments = ["ptr %context"]
    for slot, type in enumerate(type for value in callback.parameters for type in _c_types(value.form)):
        lines += _load_outgoing(f"%argument{slot}", type, slot)
        arguments.append(f"{type} {'zeroext ' if type == 'i8' else ''}%argument{slot}")
    result = callback.result.form if callback.result else None
    for position in range(result.incoming_slots if result else 0):
        lines.append(f"%result{position} = call ptr @incoming(ptr %memory, i64 {abi.RESULT_SLOT + position})")
    arguments += [f"ptr %result{position}" for position in range(len(_c_types(result)) if result else 0)]
    lines.append(f"%status = call i32 %callback({', '.join(arguments)})")
    if result is Form.STRING:
        lines += [  # What a callback leaves after it has failed may be anything.
            "%has_succeeded = icmp eq i32 %status, 0",
            "%given = load ptr, ptr %result0",
            "%text = select i1 %has_succeeded, ptr %given, ptr null",
            "%length = call i64 @strlen_or_zero(ptr %text)",
            "store i64 %length, ptr %result1",
        ]
    body = "\n".join([*lines, "ret i32 %status"])
    return f"define internal i32 @adapter{number}(ptr %memory) $attributes {{\n{body}\n}}"
