"""How values with parts cross between a host and a guest: as MessagePack, which guest code reads and writes.

A *message* has one of two forms.

A **tree** is one plain MessagePack value. Arguments are an array, a struct or an object is a map by field name, and a
struct that is a key is an array. Most calls need nothing else, and a library in C makes and reads it.

A **graph** keeps sharing and cycles, and may be of any depth. Every container that is reached by a reference is a
numbered *node*, and a reference is an extension value that names it. The message is an array of `[number, content]`,
which starts with the ROOT. A map's content is an array of its keys and values in turn. A guest writes long contents
in several pieces, so that the host can look at the clock between them.

A host without Python has only trees, and they are **plain**: a set or a heap is an array, a shared part is written each
time, and the guest itself says why a message does not fit. guest/runtime/messages/ has what differs.

A **transfer** is a record on the guest's stack that holds the state of one call. The host puts it there, with the
shapes of abi/shapes.py behind it, and passes its address with the number of an export. The guest does the transfer's
step before it calls the export. guest/runtime/transfer/ is one side, and machine/transfer/ the other.
"""

from __future__ import annotations

# The word `export_number` holds the address of a transfer, if there is one, above this many bits.
EXPORT_BITS = 22

# The words at the start of a transfer. The addresses in them are offsets from the transfer.
(
    TRANSFER_STEP,
    TRANSFER_STATUS,
    TRANSFER_OPTIONS,
    TRANSFER_ARGUMENTS_SHAPE,
    TRANSFER_RESULT_SHAPE,
    TRANSFER_MESSAGE,  # What the guest reads: the bytes of an untraced record of the stack.
    TRANSFER_WRITTEN,  # How many bytes the guest has left in the output buffer. Earlier ones were spilled.
    TRANSFER_WEIGHT,  # About how many Python numbers they are worth.
    TRANSFER_ENTRIES,  # How many entries of a graph it has written. The host adds the array's header.
    TRANSFER_NODES,  # How many nodes it has numbered.
    TRANSFER_NODE,  # The number of the node that a step or a status is about.
    TRANSFER_OBJECT,  # An address that a step or a status is about.
    TRANSFER_DETAIL,
    TRANSFER_WORDS,
) = range(14)
TRANSFER_RESULT = 192  # The offset of the result. The guest has its own state before it.
TRANSFER_ARGUMENTS = TRANSFER_RESULT + 16  # They lie as in the mailbox.

(
    STEP_CALL,  # Reads the arguments, and goes on as STEP_RUN if their status is DONE.
    STEP_RUN,  # Calls the export. Then writes its result as a tree, unless the status is CHANGED.
    STEP_READ,  # Reads the values.
    STEP_WRITE,  # Writes the values.
    STEP_WRITE_PASSED,  # Writes each node as it was before STEP_RUN, with the PATH and CHANGED entries.
    STEP_WRITE_CHANGED,  # Writes each node that STEP_RUN has changed.
    STEP_WRITE_ALL,  # Writes each node as it is now.
    STEP_RESUME,  # Goes on after STATUS_AT_HEAP, given a list of the heap's elements in order.
    STEP_FIND_HEAP,  # Gives a heap that was read, and in the detail the elements that it is to be filled with.
    STEP_ADOPT,  # Makes the first argument, a collection, node 0. A graph can then fill it.
) = range(10)

OPTION_GRAPH = 1  # The message is a graph.
OPTION_RESULT = 2  # The values are the result, and not the arguments.
OPTION_SHARED_VIEWS = 4  # Two views of the same elements are one node. Otherwise that holds only for linked views.
OPTION_REHEARSAL = 8  # A node that existed before the message is read into a stand-in, and stays as it is.

# After reading a tree, a status may be the sum of the two doubts.
STATUS_DONE = 0
STATUS_MAY_SHARE = 1  # Two containers are equal, so they may be one in Python.
STATUS_LACKS_FIELD = 2  # A field that may be null was not there.
STATUS_MISFIT = 4  # Only a graph, or an error, can say more.
STATUS_NEEDS_GRAPH = 8
STATUS_CHANGED = 16  # The call has changed its arguments in a way that notes cannot tell.
STATUS_AT_HEAP = 32  # Only the program can sort the heap that is the transfer's object. The detail is its shape.
STATUS_REFUSED = 64  # The detail is the tag of a dynamic value that cannot pass.
STATUS_SPILLED = 128  # Added to another: the message did not fit the output buffer.
STATUS_NOTES = 256  # The detail is where the result ends. Those of guest/runtime/transfer/notes.cin follow.

ENTRY_ROOT = -1
ENTRY_CHANGED = -2  # Its content is the number of a node that has changed.
ENTRY_PATH = -3  # Its content is the number of a node of a tree, the offset of its shape, and its path.
PIECE_ITEMS, PIECE_PAIRS = 2048, 128  # A program can choose keys whose hashes collide in Python.

MOST_TREE_DEPTH = 64
MOST_PLAIN_DEPTH = 1000
MOST_TREE_BYTES = 1 << 20  # Of a tree that a guest writes: the host cannot stop while it decodes one.
MOST_NOTED_ROWS = 1 << 14
SHORT_TEXT_BYTES = 256

# The codes of extension values. Their numbers are little-endian words.
(
    EXT_UNKNOWN,  # Stands for a Python value that has no encoding. It may be under a key that the guest ignores.
    EXT_SYMBOL,  # Its text.
    EXT_HANDLE,  # Its number.
    EXT_RATIONAL,  # The numerator and the denominator, in lowest terms.
    EXT_DECIMAL,  # The nearest float, and then the text.
    EXT_OWN,  # In a result, the number of a node of the arguments. A note gives its path.
    # The rest occur only in a graph.
    EXT_TEXT,  # A short string that is not ASCII, and so may not be UTF-8 either.
    EXT_TEXT_AT,  # The address of a long string.
    EXT_PLACED,  # The number of a node, the count of its numbers, and the address at which the host has put them.
    EXT_LIST_NODE,  # The number of a node, the length of a view or of a dynamic value, and the offset of its shape.
    EXT_RECORD_NODE,
    EXT_MAP_NODE,
    EXT_SET_NODE,
) = range(13)

(
    SHAPE_VOID,
    SHAPE_INT,
    SHAPE_UNSIGNED,
    SHAPE_FLOAT,
    SHAPE_BOOL,
    SHAPE_STRING,
    SHAPE_DYNAMIC,
    # These hold their parts in place.
    SHAPE_STRUCT,
    SHAPE_TUPLE,  # Fields by position: arguments, or a struct that is a key.
    SHAPE_ARRAY,
    # Each of these refers to a node.
    SHAPE_REFERENCE,  # To a struct that is an argument or a result.
    SHAPE_OBJECT,
    SHAPE_VIEW,
    SHAPE_LIST,
    SHAPE_HEAP,
    SHAPE_SET,
    SHAPE_MAP,
    # These occur only in saved state.
    SHAPE_FUNCTION,
    SHAPE_RENUMBERED,  # An enum whose members have had other numbers.
) = range(19)

# The offsets in a packed shape. It names another shape, or a text, by its distance from the word that names it.
SHAPE_KIND, SHAPE_SIZE, SHAPE_LAYOUT = 0, 8, 16
SHAPE_PART = 24  # The element, the struct that is referred to, or a table's entry: a tuple of a key and any value.
SHAPE_COUNT = 32  # An array's length; the number of fields; for a view, whether it is linked; a heap's number.
SHAPE_REQUIRED = 40  # How many fields cannot be null.
SHAPE_ORDER = 40  # For a heap in saved state, the shape of its order.
SHAPE_LETTERS = 48  # For a struct that is a key, a text as collections/keys.cin takes it.
SHAPE_FIELDS = 56
SLOT_SHAPE, SLOT_OFFSET, SLOT_NAME, SLOT_BYTES = 0, 8, 16, 24  # A field. A text is its length and then its bytes.
