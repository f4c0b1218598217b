"""The intrinsics as constants, for code that builds or matches instructions: `instr.op is ops.INT_ADD`.

`ir/intrinsics/` defines each one. Only a user's text names an intrinsic by a string.
"""

from ..abi.faults import FAULTS
from .intrinsics import INTRINSICS
from .types import BOOL, F64, I64, REF, STR

# Integers. UINT reads them as unsigned; UNCHECKED must stay behind a check of its divisor.
INT_ADD = INTRINSICS["cms#int64#+"]
INT_SUB = INTRINSICS["cms#int64#-"]
INT_MUL = INTRINSICS["cms#int64#*"]
INT_AND = INTRINSICS["cms#int64#and"]
INT_OR = INTRINSICS["cms#int64#or"]
INT_XOR = INTRINSICS["cms#int64#xor"]
INT_SHL = INTRINSICS["cms#int64#<<"]
INT_SHR = INTRINSICS["cms#int64#>>"]
UINT_SHR = INTRINSICS["cms#int64#>>>"]
INT_CLZ = INTRINSICS["cms#int64#clz"]
INT_CTZ = INTRINSICS["cms#int64#ctz"]
INT_POPCOUNT = INTRINSICS["cms#int64#popcount"]
INT_EQ = INTRINSICS["cms#int64#="]
INT_NE = INTRINSICS["cms#int64#!="]
INT_LT = INTRINSICS["cms#int64#<"]
INT_LE = INTRINSICS["cms#int64#<="]
INT_GT = INTRINSICS["cms#int64#>"]
INT_GE = INTRINSICS["cms#int64#>="]
UINT_LT = INTRINSICS["cms#int64#u<"]
UINT_LE = INTRINSICS["cms#int64#u<="]
UINT_GT = INTRINSICS["cms#int64#u>"]
UINT_GE = INTRINSICS["cms#int64#u>="]
UNCHECKED_INT_DIV = INTRINSICS["rt#int64#/"]
UNCHECKED_INT_REM = INTRINSICS["rt#int64#%"]
UNCHECKED_UINT_DIV = INTRINSICS["rt#int64#u/"]
UNCHECKED_UINT_REM = INTRINSICS["rt#int64#u%"]
INT_DIV = INTRINSICS["cms#int64#/"]
INT_REM = INTRINSICS["cms#int64#%"]
UINT_DIV = INTRINSICS["cms#int64#u/"]
UINT_REM = INTRINSICS["cms#int64#u%"]
INT_MIN = INTRINSICS["cms#int64#min"]
INT_MAX = INTRINSICS["cms#int64#max"]
INT_ABS = INTRINSICS["cms#int64#abs"]

# Floats.
FLOAT_ADD = INTRINSICS["cms#float64#+"]
FLOAT_SUB = INTRINSICS["cms#float64#-"]
FLOAT_MUL = INTRINSICS["cms#float64#*"]
FLOAT_DIV = INTRINSICS["cms#float64#/"]
FLOAT_NEG = INTRINSICS["cms#float64#neg"]
FLOAT_ABS = INTRINSICS["cms#float64#abs"]
FLOAT_SQRT = INTRINSICS["cms#float64#sqrt"]
FLOAT_FLOOR = INTRINSICS["cms#float64#floor"]
FLOAT_CEIL = INTRINSICS["cms#float64#ceil"]
FLOAT_EQ = INTRINSICS["cms#float64#="]
FLOAT_NE = INTRINSICS["cms#float64#!="]
FLOAT_LT = INTRINSICS["cms#float64#<"]
FLOAT_LE = INTRINSICS["cms#float64#<="]
FLOAT_GT = INTRINSICS["cms#float64#>"]
FLOAT_GE = INTRINSICS["cms#float64#>="]
CHECKED_FLOAT_DIV = INTRINSICS["cin#float64#/"]
FLOAT_MIN = INTRINSICS["cms#float64#min"]
FLOAT_MAX = INTRINSICS["cms#float64#max"]
FLOAT_ROUND = INTRINSICS["cin#float64#round"]

# Booleans.
BOOL_AND = INTRINSICS["cms#bool#and"]
BOOL_OR = INTRINSICS["cms#bool#or"]
BOOL_XOR = INTRINSICS["cms#bool#xor"]
BOOL_NOT = INTRINSICS["cms#bool#not"]

# Conversions.
BOOL_TO_INT = INTRINSICS["cms#bool#->int64"]
INT_TO_FLOAT = INTRINSICS["cms#int64#->float64"]
FLOAT_TO_INT = INTRINSICS["cms#float64#->int64"]
FLOAT_TO_BITS = INTRINSICS["cms#float64#bits"]
BITS_TO_FLOAT = INTRINSICS["cms#float64#of_bits"]
FLOAT_SINGLE_BITS = INTRINSICS["cms#float64#single_bits"]
FLOAT_OF_SINGLE_BITS = INTRINSICS["cms#float64#of_single_bits"]
REF_TO_INT = INTRINSICS["cms#ref#->int64"]
INT_TO_REF = INTRINSICS["cms#int64#->ref"]
STRING_TO_REF = INTRINSICS["cms#string#->ref"]
REF_TO_STRING = INTRINSICS["cms#ref#->string"]
FLOAT_TRUNCATE = INTRINSICS["cin#float64#->int64"]
INT_TO_BOOL = INTRINSICS["cms#int64#->bool"]
FLOAT_TO_BOOL = INTRINSICS["cms#float64#->bool"]

# References and strings.
REF_ADD = INTRINSICS["cms#ref#+"]
REF_EQ = INTRINSICS["cms#ref#="]
STRING_SIZE = INTRINSICS["cms#string#size"]
STRING_BYTES = INTRINSICS["cms#string#bytes"]
CHECK_INDEX = INTRINSICS["cin#check#index"]
CHECK_STRING_INDEX = INTRINSICS["cin#check#string"]
STRING_AT = INTRINSICS["cin#string#at"]

# Memory.
LOAD_INT = INTRINSICS["cms#ref#load#int64"]
STORE_INT = INTRINSICS["cms#ref#store#int64"]
LOAD_UINT32 = INTRINSICS["cms#ref#load#uint32"]
STORE_UINT32 = INTRINSICS["cms#ref#store#uint32"]
LOAD_UINT16 = INTRINSICS["cms#ref#load#uint16"]
STORE_UINT16 = INTRINSICS["cms#ref#store#uint16"]
LOAD_UINT8 = INTRINSICS["cms#ref#load#uint8"]
STORE_UINT8 = INTRINSICS["cms#ref#store#uint8"]
LOAD_FLOAT = INTRINSICS["cms#ref#load#float64"]
STORE_FLOAT = INTRINSICS["cms#ref#store#float64"]
LOAD_REF = INTRINSICS["cms#ref#load#ref"]
STORE_REF = INTRINSICS["cms#ref#store#ref"]
LOAD_STRING = INTRINSICS["cms#ref#load#string"]
STORE_STRING = INTRINSICS["cms#ref#store#string"]
LOAD_FIXED = INTRINSICS["cms#ref#fixed"]
MEMORY_COPY = INTRINSICS["cms#ref#copy"]
MEMORY_FILL = INTRINSICS["cms#ref#fill"]
BULK = (MEMORY_COPY, MEMORY_FILL)
LOAD_DYNAMIC_TAG = INTRINSICS["dynamic#load#tag"]
STORE_DYNAMIC_TAG = INTRINSICS["dynamic#store#tag"]
LOAD_DYNAMIC_INT = INTRINSICS["dynamic#load#int64"]
STORE_DYNAMIC_INT = INTRINSICS["dynamic#store#int64"]
LOAD_DYNAMIC_FLOAT = INTRINSICS["dynamic#load#float64"]
STORE_DYNAMIC_FLOAT = INTRINSICS["dynamic#store#float64"]
LOAD_DYNAMIC_ITEMS = INTRINSICS["dynamic#load#items"]
LOAD_EXTENT = INTRINSICS["cin#load#extent"]
LOAD_DYNAMIC_COUNT = INTRINSICS["dynamic#load#count"]
MARK_DIRTY = INTRINSICS["rt#memory#mark"]
DECLARE_BLOCK = INTRINSICS["cms#memory#block"]
READABLE = INTRINSICS["cms#memory#read"]
WRITABLE = INTRINSICS["cms#memory#write"]
CHANGEABLE = INTRINSICS["cms#memory#change"]

# Control, and the engine's own registers.
MOVE = INTRINSICS["rt#mov"]
CALL = INTRINSICS["cms#call"]
INT_SELECT = INTRINSICS["cms#int64#select"]
FLOAT_SELECT = INTRINSICS["cms#float64#select"]
BOOL_SELECT = INTRINSICS["cms#bool#select"]
STRING_SELECT = INTRINSICS["cms#string#select"]
REF_SELECT = INTRINSICS["cms#ref#select"]
SET_SECOND = INTRINSICS["cms#second#set"]
GET_SECOND = INTRINSICS["cms#second#get"]
SET_FUEL = INTRINSICS["rt#fuel#set"]
GET_FUEL = INTRINSICS["rt#fuel#get"]
GET_ZERO = INTRINSICS["rt#zero#get"]
STEPS = INTRINSICS["rt#steps"]
ALLOCATES = INTRINSICS["rt#allocates"]
COLLECTS = INTRINSICS["rt#collects"]
ELEMENT = INTRINSICS["rt#element"]
KEEP = INTRINSICS["rt#keep"]
REF_KEEP = INTRINSICS["cms#ref#keep"]
HOST = INTRINSICS["rt#host"]

# Failed checks. `FAIL` has them all.
FAIL_EXIT = INTRINSICS["fail#exit"]
FAIL_ADDRESS = INTRINSICS["fail#address"]
FAIL_READ_ONLY = INTRINSICS["fail#read_only"]

# Vectors.
VECTOR_LOAD = INTRINSICS["rt#vector#load"]
VECTOR_STORE = INTRINSICS["rt#vector#store"]
VECTOR_OF_INT = INTRINSICS["rt#vector#of#i64"]
VECTOR_OF_FLOAT = INTRINSICS["rt#vector#of#f64"]
VECTOR_LANE_0 = INTRINSICS["rt#vector#lane#0"]
VECTOR_LANE_1 = INTRINSICS["rt#vector#lane#1"]

# Families, by fault, by type and by width in bytes.
FAIL = {fault: INTRINSICS[f"fail#{fault}"] for fault in FAULTS}
SELECT = {I64: INT_SELECT, F64: FLOAT_SELECT, BOOL: BOOL_SELECT, STR: STRING_SELECT, REF: REF_SELECT}
LOAD = {I64: LOAD_INT, F64: LOAD_FLOAT, STR: LOAD_STRING, REF: LOAD_REF}
STORE = {I64: STORE_INT, F64: STORE_FLOAT, STR: STORE_STRING, REF: STORE_REF}
LOAD_BYTES = {1: LOAD_UINT8, 2: LOAD_UINT16, 4: LOAD_UINT32, 8: LOAD_INT}
STORE_BYTES = {1: STORE_UINT8, 2: STORE_UINT16, 4: STORE_UINT32, 8: STORE_INT}

# For a front end whose operators are overloaded: `OPERATORS[F64]["+"]` is `cms#float64#+`.
OPERATORS = {
    type: {name.removeprefix(f"{type}#"): op for name, op in INTRINSICS.items() if name.startswith(f"{type}#")}
    for type in (I64, F64, BOOL, REF)
}
