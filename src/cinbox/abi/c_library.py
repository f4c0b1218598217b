"""What the parts of a C library agree on: the header, the code around the guest, and the guest itself.

An instance is one mapping, and the host's pointer to it is the address of its memory:

    error text | native stack | outgoing slots | options | private words | the memory of abi/layout.py

The guest runs on that native stack, so the size of the host's does not matter. A callback runs on the host's stack
again, because a JVM or Go can run on no other. A failure unwinds by putting back the host's stack pointer.

Values cross in *slots* of one word. What comes in lies in the host's frame: first the latest callback's result, and
then the call's arguments. What goes out lies in the instance: a call's result, or a callback's arguments. The guest
names a slot only by its number, so even a program that forges addresses reaches none of the host's pointers.

compiler/c_boundary.py and guest/runtime/system/library.cin are the guest's side, and llvm/library.py is the host's.
"""

from __future__ import annotations

from ..base.errors import HeapExhaustedError, InstructionLimitError, RunError, StackOverflowError
from .faults import FAULTS

# What a call returns. The header has them by these names, after the library's own.
(
    ERROR_RUN_ERROR,
    ERROR_EXIT,
    ERROR_INSTRUCTION_LIMIT,
    ERROR_STACK_OVERFLOW,
    ERROR_HEAP_EXHAUSTED,
    ERROR_BAD_VALUE,
    ERROR_HOST_ERROR,
    ERROR_CHANNEL_CLOSED,
    ERROR_MISUSE,
) = range(1, 10)

_CODES: dict[type[RunError], int] = {
    InstructionLimitError: ERROR_INSTRUCTION_LIMIT,
    StackOverflowError: ERROR_STACK_OVERFLOW,
    HeapExhaustedError: ERROR_HEAP_EXHAUSTED,
}


def error_code(fault: str) -> int:
    """What a call returns after a row of abi/faults.py has stopped it."""
    return ERROR_EXIT if fault == "exit" else _CODES.get(FAULTS[fault].error, ERROR_RUN_ERROR)


# The words of the options, in order. The callbacks follow: those of channels, and then the externs.
OPTIONS = ("mem_size", "max_instructions", "seed", "output", "error_output", "context", "stack_size")
CALLBACK_SEND, CALLBACK_RECEIVE, CALLBACK_CLOSE = range(3)
NO_CALLBACK = 1 << 32  # The status of a callback that is NULL. No C int has that value.

RESULT_SLOT, FIRST_ARGUMENT_SLOT = 0, 2
START_NUMBER, FIRST_FUNCTION_NUMBER = 0, 1  # For the entry. Any number without a function is a stack overflow.

LEAST_STACK_BYTES, MOST_DEFAULT_STACK_BYTES = 1 << 18, 1 << 23
MOST_NESTING = 200  # Of calls into one instance through its callbacks.
