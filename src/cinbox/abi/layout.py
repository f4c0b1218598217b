"""The engine's memory, as compiled code and the host both see it.

    0        control words, the runtime's own data, input and output buffers
    ORIGIN   the program's [0, mem_size): data, heap, stack
    after    side tables that grow with mem_size: card table, dirty map, heap block tables

A reference is an address in the engine's memory. Program address `a` is at `ORIGIN + a`.
The first words stay zero, so that the null string and the null view read as empty.
"""

from __future__ import annotations

WORD = 8
ORIGIN = 1 << 19
ENGINE_PAGE = 1 << 16

DEFAULT_MEM_SIZE = 1 << 30
MIN_MEM_SIZE = 256
MAX_MEM_SIZE = 1 << 40
GUARD_BYTES = 4096
UNCHECKED_STACK_BYTES = 1 << 16  # The most native stack that calls take between two checks of its depth.

COPY_PIECE = 1 << 19  # The most bytes that counted code copies or fills between two tests of its limits.

BUFFER_BYTES = 1 << 16
_BUFFER_SLACK = 4096  # A number is formatted in place before the buffer is tested for room.
INPUT_BUFFER = ORIGIN - BUFFER_BYTES - _BUFFER_SLACK
OUTPUT_BUFFER = INPUT_BUFFER - BUFFER_BYTES - _BUFFER_SLACK

DIRTY_UNIT_BITS = 16
CARD_BITS = 10
HEAP_BLOCK_BITS = 10
HEAP_BLOCK_ENTRY_BYTES = 16
HEAP_REGION_BITS = 20

# A string is a reference to its length, then a reference to its bytes.
STRING_BYTES_OFFSET = 8
STRING_HEADER = 16

# Registers of the instance that no store can reach.
CELLS = ("second", "fuel", "zero")
SHARED_RUNTIME = "runtime"  # The name of the module that a program may import the runtime, memory and cells from.

# Words that both sides use. The runtime sees each as a global int of this name.
_CONTROL_WORDS = (
    "import_number",  # What the host is to do.
    "host_failed",  # Set by the host to stop the guest when a host call returns.
    "stack_pointer",
    "stack_top",
    "stack_layout",  # ANY_WORD, or RAW_WORDS if the program keeps program addresses in its frames.
    "stack_floor",  # A frame at or above it needs no further check.
    "stack_low",  # The lowest frame so far.
    "memory_size",
    "heap_base",
    "heap_end",
    "heap_high",  # The highest heap_end so far.
    "heap_busy",  # The heap is inconsistent, so a stop should wait.
    "stop_is_due",  # A stop has waited so, and must come before another collection.
    "dirty_map",  # A byte per unit of the program's memory, set by raw stores.
    "card_table",  # A byte per card of the engine's memory, set when a reference is stored there.
    "block_table",
    "region_table",
    "constants_start",  # The read-only data, in program addresses.
    "constants_end",
    "global_roots",  # (address, bytes, layout) of each datum that holds references, then 0.
    "output_used",
    "output_limit",  # The buffer is flushed once it holds more than this.
    "input_next",
    "input_end",
    "random_state",
    "random_seeded",
    "started",  # Without Python: the globals are initialised.
    "user_place",  # Without Python: the user's call that is under way, for a failure inside it.
    "collect_always",  # For tests: collect at every allocation.
    "collections",
    "allocated_bytes",
    "live_bytes",
    "full_collection_at",  # While live_bytes is below it, the card table is enough to find the young objects.
    "protected_start",  # Under `protect`, an access outside this range needs no check.
    "protected_end",
    "known_ranges",  # How many answers the host has given since the protection changed.
    "depth_limit",  # When a function's estimate of the native stack's depth passes this, it asks the host.
    "measured_depth",  # The host's answer.
    "fuel",  # Steps granted or left, while the host has control.
    "transferring",  # While values are converted, which takes no steps: twice the fuel before that, plus one. Else 0.
    "export_number",  # What the entry function is to call. It comes last, so that one write sets it and the mailbox.
)
_FIRST_CONTROL_WORD = 8
CONTROL = {name: _FIRST_CONTROL_WORD + index for index, name in enumerate(_CONTROL_WORDS)}  # Word indexes.

FAULT_OPERANDS = _FIRST_CONTROL_WORD + len(CONTROL)
MAX_FAULT_OPERANDS = 5
MAILBOX = FAULT_OPERANDS + MAX_FAULT_OPERANDS  # Arguments and results that cross the boundary.
MAILBOX_WORDS = 64
SAVED_REGISTERS = MAILBOX + MAILBOX_WORDS  # A loop's values, while it waits for more fuel.
SAVED_REGISTER_WORDS = 48
RUNTIME_DATA = (SAVED_REGISTERS + SAVED_REGISTER_WORDS) * WORD

# Which words of an object hold references: a bit per word of one element, under a leading 1.
NO_REFERENCES = 0
ANY_WORD = 1  # An element too long for a mask: whatever looks like a reference counts.
RAW_WORDS = 2  # The same, and a word may also be a program address.
MAX_LAYOUT_WORDS = 28
REFERENCE_MASK = (1 << 48) - 1  # The collector ignores the bits above, so a language may keep a tag there.


def reference_layout(element_words: int, reference_words: list[int]) -> int:
    if not reference_words:
        return NO_REFERENCES
    if element_words > MAX_LAYOUT_WORDS:
        return ANY_WORD
    return 1 << element_words | sum(1 << word for word in reference_words)


def text_slots(count: int) -> range:
    """Where the host leaves the bytes of a call's strings: in the output buffer, which is empty between calls."""
    step = BUFFER_BYTES // max(count, 1) & -WORD
    return range(OUTPUT_BUFFER, OUTPUT_BUFFER + count * step, step)


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def clamp_mem_size(size: int) -> int:
    return max(MIN_MEM_SIZE, min(size, MAX_MEM_SIZE))


class MemoryMap:
    """Where everything is for one `mem_size`. `heap_base` and `sp_init` are program addresses.

    Without `data_end` it does only arithmetic, so that llvm/formulas.py can make code of it.
    """

    def __init__(self, mem_size: int, data_end: int = 0) -> None:
        self.mem_size = mem_size
        self.data_end = data_end
        self.heap_base = round_up(data_end, 16) if data_end and data_end > mem_size // 2 else mem_size // 2
        self.sp_init = (mem_size - WORD) & ~7
        self.card_table = ORIGIN + round_up(mem_size + WORD, 4096)
        self.dirty_map = self.card_table + round_up((self.card_table >> CARD_BITS) + WORD, WORD)
        self.region_table = self.dirty_map + round_up((mem_size >> DIRTY_UNIT_BITS) + 2, WORD)
        self.block_table = self.region_table + ((mem_size >> HEAP_REGION_BITS) + 2) * WORD
        self.engine_pages = round_up(self.block_table_end(mem_size // 2), ENGINE_PAGE) // ENGINE_PAGE

    @property
    def wide(self) -> bool:
        """Whether its addresses need more than 32 bits."""
        return self.engine_pages * ENGINE_PAGE >= 1 << 32

    def block_table_end(self, heap_bytes: int) -> int:
        return self.block_table + ((heap_bytes >> HEAP_BLOCK_BITS) + 2) * HEAP_BLOCK_ENTRY_BYTES

    def control_words(self) -> dict[str, int]:
        """Their values at the start, but for those that the compiler or `option_words` decides."""
        top, heap = ORIGIN + self.sp_init, ORIGIN + self.heap_base
        return {
            **dict.fromkeys(("stack_pointer", "stack_top", "stack_floor", "stack_low"), top),
            **dict.fromkeys(("heap_base", "heap_end", "heap_high"), heap),
            "memory_size": self.mem_size,
            "dirty_map": self.dirty_map,
            "card_table": self.card_table,
            "block_table": self.block_table,
            "region_table": self.region_table,
        }


def option_words(seed: int | None, collect_always: bool) -> dict[str, int]:
    """The control words that an instance's options set."""
    if seed is None:
        return {"collect_always": collect_always}
    signed_seed = (seed + (1 << 63)) % (1 << 64) - (1 << 63)
    return {"collect_always": collect_always, "random_seeded": True, "random_state": signed_seed}


def control_segment(values: dict[str, int]) -> tuple[int, bytes]:
    """The address of the control words, and their bytes. Those that are not given are 0."""
    words = (values.get(name, 0).to_bytes(WORD, "little", signed=True) for name in CONTROL)
    return _FIRST_CONTROL_WORD * WORD, b"".join(words)


def is_sound_layout(mem_size: int, sp_init: int, heap_base: int) -> bool:
    top, least_stack = mem_size - WORD, heap_base + GUARD_BYTES + WORD
    return (
        mem_size == clamp_mem_size(mem_size)
        and max(WORD, heap_base) <= sp_init <= top
        and not sp_init < least_stack <= top
    )


def given_map(mem_size: int, sp_init: int, heap_base: int) -> MemoryMap:
    where = MemoryMap(mem_size)
    where.sp_init, where.heap_base = sp_init, heap_base
    return where
