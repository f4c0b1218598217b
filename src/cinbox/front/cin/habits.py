"""Hints for what people bring from other languages, by the word at which the parser or the checker finds the error.

The larger tables are loaded only after an error: `foreign_names.py` for unknown names, `foreign_syntax.py` for lines.
"""

_TO_INT, _TO_FLOAT = "CIN has no casts: write to_int(x)", "CIN has no casts: write to_float(x)"

UNTERMINATED_STRING = "Unterminated string"
POINTERS = "CIN has no pointers: structs and arrays are passed by reference, and a class makes links"
BOOLEAN_OPERATORS = "the logical operators are &&, || and !"
NO_EXCEPTIONS = "CIN has no exceptions: test first, as in parse_int(s, fallback), or stop with assert(ok, message)"
COUNTING = "to count, write for (int i = 0; i < n; i++)"
NO_VALUE = "the call gives no value: a function needs -> and a type for that, and sort() works in place"
FUNCTION_WORDS = ("def", "fn", "fun", "func", "Function")


def by_word(hints: dict[str, str]) -> dict[str, str]:
    """A table with a row for each word, from one whose keys list several words."""
    return {word: hint for words, hint in hints.items() for word in words.split()}


CASTS = by_word({"int long short char": _TO_INT, "float double": _TO_FLOAT})

DIRECTIVES = by_word(
    {
        "#include": 'CIN has no #include: print, input and collections are built in; a module is import "name.cin"',
        "#define": "CIN has no #define: write const int NAME = 1",
        "#if #ifdef #ifndef #endif #pragma": "CIN has no preprocessor",
    }
)

# A declaration cannot start with one of these and go on as the C did.
OPENERS = by_word(
    {
        "typedef": "CIN has no typedef: struct Point { ... } makes Point a type",
        "using": "CIN has no namespaces: delete this line",
        "static": "CIN has no static: leave it out, or use a global variable",
        "main": "it is written function main() -> int { ... }",
        "}": "no '{' is open here: is there a '}' too many?",
        "signed": "every int is signed: write int",
    }
)

TOKENS = by_word(
    {
        "and or not": BOOLEAN_OPERATORS,
        "->": "a field is reached with '.'",
    }
)

IN_PLACE_OF_A_VALUE = by_word(
    {
        "&": POINTERS,
        "*": "CIN has no pointers, and a power is pow(x, y); to continue a line, end it with the operator",
        "+ / && || . ?": "to continue a line, end it with the operator",
        "[": "the elements of a list or an array go in braces: list<int> xs = {1, 2}",
        "struct": "a struct is declared at the top level, and its variables by its name alone: Point p",
        "else": "no 'if' ends just before it: several statements need braces around them",
        "case default": "it belongs directly in the braces of a switch",
        ":": "CIN has no labels and no '::'",
    }
)

# For a call of a builtin, or of a collection's method, with the wrong number of arguments.
USAGE = by_word(
    {
        "min max": "it compares two numbers: nest the calls for more, and go over a list in a loop",
        "input input_str read_int read_float read_word": "it takes no prompt and no variable: print the prompt first",
        "round": 'f"{x:.2f}" shows a number with two decimals',
        "substr": "write substr(s, start, count)",
        "rand": "rand() % n is a random int below n",
        "get": "write m[key], or get(key, fallback) if the key may be missing",
        "pop": "pop() takes no index: a list also has pop_front() and remove_at(i)",
        "insert": "write insert(index, value), or push(value) to add at the end",
        "slice": "write slice(from, to)",
        "push add": "it takes one element; a struct's fields go in braces: {x, y}",
    }
)
