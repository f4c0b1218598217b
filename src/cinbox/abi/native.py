"""What native code and its engine agree on, beyond the layout of memory.

An instance's private words lie just below its memory, where no address of the guest's reaches them.
"""

from __future__ import annotations

import sys

from .layout import WORD

MOST_FRAMES = 20  # As many as wasmtime reports, so that both engines show the same calls.

_PRIVATE_WORDS = (
    "second",
    "fuel",
    "memory_end",  # The size of the engine's memory. A page more is mapped, so only an access's start is checked.
    "stack_bytes",
    "stack_limit",  # A call from a frame below this address is too deep.
    "host",  # The function that `rt#host` calls.
    "escape",  # The innermost entry's jump buffer, or 0.
    "frames",  # After a stop: how many return addresses there are, innermost first, at TRACE.
)
PRIVATE = {name: -WORD * (1 + index) for index, name in enumerate(_PRIVATE_WORDS)}  # Offsets in bytes.
TRACE = -WORD * (len(PRIVATE) + MOST_FRAMES)
MARGIN_BYTES = 1 << 16  # Mapped on both sides of the memory; a whole number of pages on every system.
MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0  # The mmap module names it only from Python 3.13.

# No more calls than this follow one another without a check of the stack.
UNCHECKED_CALLS = 16

TYPE_CHECKING = False
if TYPE_CHECKING:
    # Position-independent code, or an object file if the imports are None; the offset of `enter`; the offset of each
    # word that must hold the address of a C function; the sites at each return address; the stack to keep in reserve.
    Image = tuple[bytes, int, dict[str, int] | None, dict[int, tuple[int, ...]], int]
