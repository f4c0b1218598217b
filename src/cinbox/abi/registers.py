"""The state of the UCPU machine, a word each. It lies in the slack behind the input buffer, outside the program."""

from __future__ import annotations

from .layout import ORIGIN

REGISTER_FILE = ORIGIN - 2048

ZERO_REGISTER, STACK_REGISTER = 31, 32

# The flags are those of `left - right - borrow`, and are worked out only where a condition asks for one.
FLAGS_LEFT, FLAGS_RIGHT, FLAGS_BORROW = 33, 34, 35

GUARD_LINE = 36  # heap_ptr + GUARD_BYTES
STACK_START = 37  # sp_init
FIRST_LANE, LANES, VECTORS = 38, 4, 32
