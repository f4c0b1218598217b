"""Hints for a name that nothing declares: the module that has it, CIN's word for it, or its right spelling.

The tables hold the names that people bring from C, C++, Java and Python. This module is imported only after an error,
so a right program pays nothing for them, nor for the search of the library.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..unit import GUEST, Hint, did_you_mean
from .habits import BOOLEAN_OPERATORS, CASTS, COUNTING, NO_EXCEPTIONS, by_word

_READING = "use read_int(), read_float() or read_word(), or input_str() for a line"
_PRINTING = 'write println("x = ", x)'
_FORMATTING = 'write f"x = {x}", or f"{x:.2f}" for two decimals'
_LENGTH = "a.length, without brackets, is the length of an array, a collection or a string"
_TEXT = 'f"{x}" is the text of any value'
_COLLECTOR = "the collector frees what nothing refers to: delete this statement"
_LIST = "write list<T>, as in list<int> xs"
_MAP = "write map<K, V>, as in map<string, int> counts"
_SET = "write set<T>, as in set<int> seen"

_VARIABLES = CASTS | by_word(
    {
        "NULL nullptr None nil": "write null",
        "this": "only a method has a this",
        "self": "in a method, write this",
        "super": "CIN has no inheritance: hold the other type in a field",
        "cout cerr endl std console": _PRINTING,
        "System": f"{_PRINTING}, and read with read_int() or read_word()",
        "cin stdin": _READING,
        "EOF": "at_eof() says whether the input has ended",
        "True False TRUE FALSE": "write true or false",
        "import": "an import stands at the top level",
        "and or not": BOOLEAN_OPERATORS,
        "pass": "an empty body is written { }",
        "try finally": NO_EXCEPTIONS,
        "Math math": "mathematics needs no prefix: write sqrt(x), max(a, b) or PI",
        "Integer Long Double": "write parse_int(s), parse_float(s), INT_MAX or INT_MIN",
        "String": _TEXT,
        "Arrays Collections": "arrays and lists have methods: a.sort(), a.fill(v), a.reverse(); println(a) prints one",
        "random": "rand() % n is a random int below n",
        "M_PI pi": "write PI",
        "INF INFINITY inf Infinity": "write INT_MAX for an int, or 1e999 for a float",
        "LLONG_MAX LONG_MAX INT64_MAX": "write INT_MAX",
        "LLONG_MIN LONG_MIN INT64_MIN": "write INT_MIN",
        "argc argv args": "arg_count() and arg(i) give the program's arguments",
    }
)

_FUNCTIONS = CASTS | by_word(
    {
        "printf fprintf": 'CIN has no printf: write println(f"x = {x}"), with {x:.2f} for two decimals',
        "sprintf snprintf format": _FORMATTING,
        "puts": _PRINTING,
        "putchar": "write print(chr(c))",
        "scanf": f"CIN has no scanf: {_READING}",
        "gets fgets getline getchar readline": "input_str() reads a line",
        "sizeof len size length": _LENGTH,
        "malloc calloc realloc": "new T[n] makes an array, a list<T> grows, and the collector frees them",
        "free delete del": _COLLECTOR,
        "str string String to_string toString repr": _TEXT,
        "stoi stol stoll strtol atol parseInt": "write parse_int(s)",
        "stod stof strtod atof parseFloat": "write parse_float(s)",
        "strcat": "join strings with +",
        "strstr strchr": "write s.contains(part), or indexof(s, part) for its position",
        "toupper tolower": "upper(s) and lower(s) change a string, and chr(c) makes one of a character",
        "isdigit isalpha isupper islower isalnum": "compare the character: c >= '0' && c <= '9'",
        "fabs labs llabs": "abs(x) takes ints and floats",
        "fmax fmin": "max(a, b) and min(a, b) take floats too",
        "ln": "write log(x)",
        "random randint": "rand() % n is a random int below n",
        "sort qsort stable_sort sorted": "arrays and lists sort in place: write xs.sort() or xs.sort(less)",
        "reverse reversed": "arrays and lists reverse in place: write xs.reverse()",
        "memset fill": "write a.fill(value)",
        "memcpy": "a.slice(from, to) copies elements, and a = b copies a fixed array",
        "swap": "swap through a variable: var t = a; a = b; b = t",
        "sum accumulate": "add in a loop: for (var x : xs) total += x",
        "range enumerate zip": COUNTING,
        "make_pair": "declare a struct, and give its fields in braces: {a, b}",
        "list": f"{_LIST}; it starts empty",
        "dict map": f"{_MAP}; it starts empty",
        "set": f"{_SET}; it starts empty",
        "elif elsif elseif": "write else if",
        "foreach": "write for (var x : xs)",
        "and or not": BOOLEAN_OPERATORS,
        "catch": NO_EXCEPTIONS,
    }
)

_TYPES = by_word(
    {
        "double Double": "write float, which is already 64 bits wide",
        "Float": "write float",
        "boolean Boolean": "write bool",
        "String str": "write string",
        "StringBuilder stringstream": "write string, and add to it with +=",
        "Integer Long byte size_t int32_t int64_t uint32_t uint64_t": "write int, which is 64 bits wide",
        "Character": "write char",
        "auto let": "write var x = 1, or name the type: int x = 1",
        "var": "var declares only a local variable that has a value: name the type here",
        "final constexpr": "write const",
        "class": "a class is declared at the top level",
        "vector ArrayList LinkedList List Vector array": _LIST,
        "stack Stack": "a list<T> is the stack: it has push(v), pop() and last()",
        "queue deque Queue Deque ArrayDeque": "a list<T> is the queue: it has push(v), pop_front() and first()",
        "unordered_map HashMap TreeMap LinkedHashMap Map dict Dictionary": _MAP,
        "unordered_set HashSet TreeSet Set": _SET,
        "priority_queue PriorityQueue": "write heap<T>, whose pop() gives the least element",
        "pair Pair tuple": "declare a struct: struct Pair<A, B> { A first; B second }",
        "Scanner BufferedReader": f"input needs no object: {_READING}",
        "goto": "CIN has no goto",
        "delete del": f"{_COLLECTOR}. To take from a collection, write remove(key) or remove_at(i)",
        "throw raise": NO_EXCEPTIONS,
        "and or not": BOOLEAN_OPERATORS,
        "print println": "a call needs brackets: println(x)",
        "global": "a function may assign to any global: delete this line",
    }
)

_OF_ANY_VALUE = by_word(
    {
        "length size len": _LENGTH,
        "empty isEmpty is_empty": "test a.length == 0",
        "equals": "write a == b",
        "compareTo compare": "compare with <, == and >",
        "toString to_string": _TEXT,
    }
)
_OF_ELEMENTS = by_word(
    {
        "get at": "write xs[i]",
        "set": "write xs[i] = value",
        "index indexOf find": "write index_of(v), which is -1 if v is absent, or contains(v)",
        "begin end iterator forEach stream": "CIN has no iterators: write for (var x : xs), or a method such as sort()",
        "subList": "write slice(from, to)",
    }
)
# By the kind of value whose method it is not.
_METHODS = {
    "array": _OF_ELEMENTS,
    "list": _OF_ELEMENTS
    | by_word(
        {
            "append push_back emplace_back add addLast offer enqueue": "write push(v)",
            "appendleft addFirst unshift": "write push_front(v)",
            "pop_back removeLast": "write pop()",
            "popleft poll shift dequeue removeFirst": "write pop_front()",
            "front getFirst": "write first()",
            "back top getLast": "write last()",
            "peek": "write last() for a stack, or first() for a queue",
            "remove erase": "write remove_at(i); index_of(v) finds a value's index",
            "extend addAll": "push each: for (var x : others) xs.push(x)",
            "has includes": "write contains(v)",
            "clone": "write copy()",
        }
    ),
    "map": by_word(
        {
            "put set add insert emplace": "write m[key] = value",
            "at": "write m[key]",
            "getOrDefault": "write get(key, fallback)",
            "contains containsKey count find has_key": "write has(key)",
            "erase delete pop": "write remove(key)",
            "items entries entrySet begin end forEach": "write for (var key, value : m)",
            "keySet": "write keys()",
            "sort": "a map keeps the order of insertion: sort the list that keys() gives",
        }
    ),
    "set": by_word(
        {
            "insert push append emplace": "write add(v)",
            "contains count find includes": "write has(v)",
            "erase delete discard": "write remove(v)",
            "sort": "a set keeps the order of insertion: sort the list that items() gives",
        }
    ),
    "heap": by_word(
        {
            "add offer insert append emplace": "write push(v)",
            "poll remove": "write pop()",
            "peek front first": "write top()",
        }
    ),
    "string": by_word(
        {
            "charAt at": "s[i] is the code of a byte, and substr(s, i, 1) is that byte as a string",
            "substring substr slice": "write substr(s, start, count)",
            "indexOf index_of index find": "write indexof(s, part), which is -1 if the part is absent",
            "toUpperCase": "write upper(s)",
            "toLowerCase": "write lower(s)",
            "strip": "write trim(s)",
            "lstrip": "write ltrim(s)",
            "rstrip": "write rtrim(s)",
            "join": 'it is a method of the list: write xs.join(", ")',
            "format": _FORMATTING,
            "append push push_back concat": "strings never change: write s += more",
            "toCharArray": "write chars()",
            "splitlines": "write lines()",
            "c_str": "a string needs no conversion",
        }
    ),
}
_MOST_LISTED = 20

_EXPORT = re.compile(r"^export [^(=\n{]*?(\w+)(?:<[\w, ]+>|\[\w+\])* ?(?:[(={]|$)", re.MULTILINE)


def variable_hint(name: str, in_sight: Iterable[str]) -> str | None:
    """The hint for an undefined variable."""
    return _import_hint(name) or _VARIABLES.get(name) or did_you_mean(name, in_sight)


def function_hint(name: str, in_sight: Iterable[str]) -> str | None:
    """The hint for an unknown function."""
    return _import_hint(name) or _FUNCTIONS.get(name) or did_you_mean(name, in_sight)


def type_hint(name: str, in_sight: Iterable[str]) -> str | None:
    """The hint for an unknown type."""
    hint = _import_hint(name) or _TYPES.get(name) or did_you_mean(name, in_sight)
    if not hint and len(name) == 1 and name.isupper():
        return f"a type parameter is declared after the name: function f<{name}>(...), or struct Box<{name}>"
    return hint


def member_hint(name: str, noun: str, members: Iterable[str], kind: str = "") -> str | None:
    """The hint for a name after a dot that is not among `members`, which are "methods" or "fields" by `noun`.

    `kind` is "array", "string" or a collection's noun, and empty for any other type.
    """
    members = list(members)
    if members and not kind:  # The program's own type: other languages' names say nothing about it.
        hint = did_you_mean(name, members)
    else:
        hint = _METHODS.get(kind, {}).get(name) or _OF_ANY_VALUE.get(name) or did_you_mean(name, members)
    if hint and (advised := re.fullmatch(r"write (\w+)\([\w, ]*\)", hint)) and advised[1] in members:
        return Hint(hint, old=name, new=advised[1])
    if members and not hint:
        return f"its {noun} are: {', '.join(members[:_MOST_LISTED])}"
    return hint


def _import_hint(name: str) -> str | None:
    module = _modules_by_export().get(name)
    return module and Hint(f'the library has it: write import "{module}" at the top of the file', module=module)


@cache
def _modules_by_export() -> dict[str, str]:
    """For each name that the library exports, the file of its module."""
    paths = sorted(Path(GUEST, "lib").glob("*.cin"))
    return {name: path.name for path in paths for name in _EXPORT.findall(path.read_text("utf-8"))}
