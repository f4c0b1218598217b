"""Why compiled code stops. Each row becomes the intrinsic `fail#NAME(condition, operands...)`.

A message shows operand N as `{N}` (signed), `{N:u}` (unsigned), `{N:x}` (hexadecimal), `{N:s}` (a string) or
`{N:t}` (the type of a dynamic value, by its tag), and the failing `file:line` as `{@}`.
"""

from __future__ import annotations

from ..base.errors import HeapExhaustedError, InstructionLimitError, RunError, StackOverflowError


class Fault:
    def __init__(
        self, message: str, error: type[RunError] = RunError, if_negative: str | None = None, hint: str | None = None
    ) -> None:
        self.message = message
        self.error = error
        self.if_negative = if_negative  # The message instead, when operand 0 is negative.
        self.hint = hint


_OUT_OF_BOUNDS = "Address 0x{0:x} out of bounds (memory size 0x{1:x}, access width {2})"
_SIZE_ADVICE = "Try --mem-size (default 1073741824) or"
_HEAP_FIGURES = "need {0:u} bytes, free {1} bytes (heap 0x{2:x}-0x{3:x}). " + _SIZE_ADVICE + " reduce allocations"
_MISMATCH = "Matching Types in function {0:s}: "

FAULTS = {
    "exit": Fault("exit status {0}"),  # Not an error: the program ends.
    "host": Fault("stopped by the host"),  # The host holds the real cause.
    "error": Fault("{0:s}"),
    "steps": Fault("instruction limit reached ({0} steps)", InstructionLimitError),  # In a C library.
    "index": Fault(
        "Runtime abort: bounds-check: index >= length ({1}): the index is {0}",
        if_negative="Runtime abort: bounds-check: negative array index: {0}",
    ),
    "link": Fault(  # Operand 0 is the length, or -1 for a null view.
        "Runtime abort: bounds-check: index >= length ({0}): the index is 0",
        if_negative="Null reference: the view is null (bounds-check: index >= length (0))",
    ),
    "null": Fault("Null reference: {0:s}"),
    "assert": Fault("Runtime abort: {@}: assertion failed"),
    "assert_message": Fault("Runtime abort: [assert {@}] {0:s}"),
    "array_size": Fault("array size must be 0 or more, not {0}"),
    "slice": Fault("Runtime abort: bounds-check: the slice from index {0} to {1} does not fit the length ({2})"),
    "list_size": Fault("A list's length must be 0 or more, not {0}"),
    "list_empty": Fault("The list is empty"),
    "heap_empty": Fault("The heap is empty"),
    "heap_unordered": Fault("The heap has no order: {0:s} has no '<', so make the heap with new heap<{0:s}>(less)"),
    "missing_key": Fault("Key not found: {0:s}", hint="test has(key), or write get(key, fallback) or m[key] += 1"),
    "changed_in_loop": Fault(
        "A key was added or removed: the {0:s} changed during a loop over it", hint="go over a copy() of it"
    ),
    "division": Fault("Division by zero"),
    "float_division": Fault("Float division by zero"),
    "vector_division": Fault("Vector division by zero"),
    "system_division": Fault("Float division by zero (SYS)"),
    "system_call": Fault("unsupported SYS call id: {0}"),
    "abort": Fault("Runtime abort: {0:s}"),
    "abort_silently": Fault("Runtime abort"),
    "not_a_number": Fault('expected a number, found "{0:s}"'),
    "no_number_left": Fault("expected a number, found the end of the input"),
    "code_point": Fault("No character has the code {0}: a code is from 1 to 0x10FFFF, and not 0xD800 to 0xDFFF"),
    "precision": Fault("A format's precision must be 0 or more, not {0}"),
    "address": Fault(
        _OUT_OF_BOUNDS, if_negative=_OUT_OF_BOUNDS + " (negative address: stack overflow or bad pointer?)"
    ),
    "read_only": Fault("Memory protection violation at 0x{0:x} for 'w': that data is read-only"),
    "copy_count": Fault("The count {0} is out of bounds: it is negative, or more than a register holds"),
    "mismatch": Fault("Type mismatch: expected {0:s}, found {1:s}"),
    "not_a_function": Fault("Not a function: {0:s}"),
    "argument_count": Fault("Wrong number of arguments: {0:s} takes {1}, not {2}"),
    "data_overflow": Fault("Stack overflow: the data stack's {0} bytes are full", StackOverflowError),
    "data_underflow": Fault("Stack underflow: this needs {0} bytes of the data stack, which holds {1}"),
    "frame": Fault(
        "Stack overflow: frame needs {0} bytes, stack headroom only {1} bytes "
        "(SP 0x{2:x}, guard 0x{3:x}, memory {4} bytes). " + _SIZE_ADVICE + " smaller local arrays",
        StackOverflowError,
    ),
    "collision": Fault("Stack overflow (collides with heap)", StackOverflowError),
    "underflow": Fault("Stack underflow"),
    "depth": Fault("Stack overflow (collides with heap)", StackOverflowError),  # Of the native stack.
    "wild": Fault("Memory access out of bounds"),  # Through a forged reference: wasmtime's own trap.
    "chill_type": Fault(_MISMATCH + "it cannot take {1:t}"),
    "chill_types": Fault(_MISMATCH + "it cannot take {1:t} and {2:t}"),
    "chill_three_types": Fault(_MISMATCH + "it cannot take {1:t}, {2:t} and {3:t}"),
    "chill_count": Fault(_MISMATCH + "it cannot take {1} argument(s)"),
    "chill_domain": Fault(_MISMATCH + "{1:s}"),
    "chill_arguments": Fault("Wrong number of arguments: {0:s} takes {1}, not {2}"),
    "chill_restricted": Fault("{0:s} must be {1:s}, but is given a different type: {2:t}"),
    "chill_callee": Fault("The head of this call is not Function, but {0:t}"),
    "chill_condition": Fault("Not Boolean: a condition must be T or F, not {0:t}"),
    "chill_overflow": Fault("Integer overflow"),
    "chill_index": Fault("Index out of range: the index is {0}, and the size is {1}"),
    "chill_slice": Fault("Index out of range: {1} from index {0}, and the size is {2}"),
    "chill_key": Fault('Key not found: "{0:s}"'),
    "chill_symbol_key": Fault("Key not found: :{0:s}"),
    "chill_integer_key": Fault("Key not found: {0}"),
    "chill_other_key": Fault("Key not found: a {0:t}"),
    "heap": Fault("Heap exhausted: " + _HEAP_FIGURES, HeapExhaustedError),
    "heap_concat": Fault("Heap exhausted (string concat): " + _HEAP_FIGURES, HeapExhaustedError),
    "heap_string": Fault("Heap exhausted (string operation): " + _HEAP_FIGURES, HeapExhaustedError),
}


def out_of_bounds(address: int, mem_size: int, width: int) -> str:
    """The message of the `address` fault, for an access that the host makes."""
    row = FAULTS["address"]
    template = row.if_negative if row.if_negative and not 0 <= address < 1 << 63 else row.message
    return template.format(address % (1 << 64) if address < 0 else address, mem_size, width)


def operand_styles(message: str) -> dict[int, str]:
    """Operand number to its style letter, "" for signed decimal."""
    return {int(field[0]): field[2 : field.index("}")] for field in message.split("{")[1:] if field[0] != "@"}
