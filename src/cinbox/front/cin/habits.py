"""Hints for what people bring from C and other languages, by the word at which the error is found."""

_READING = "use read_int(), read_float() or read_word()"
_PRINTING = 'write println("x = ", x)'
_LENGTH = "a.length is the length of an array, and strlen(s) that of a string"
_TO_INT, _TO_FLOAT = "CIN has no casts: write to_int(x)", "CIN has no casts: write to_float(x)"

POINTERS = "CIN has no pointers: structs and arrays are passed by reference, and text is a string"
FUNCTION_WORDS = ("def", "fn", "fun", "func", "Function")


def _table(hints: dict[str, str]) -> dict[str, str]:
    return {word: hint for words, hint in hints.items() for word in words.split()}


CASTS = _table({"int long short char": _TO_INT, "float double": _TO_FLOAT})

DIRECTIVES = _table(
    {
        "#include": 'CIN has no #include: print and input are built in, and modules come by import "name.cin"',
        "#define": "CIN has no #define: write const int NAME = 1",
        "#if #ifdef #ifndef #endif #pragma": "CIN has no preprocessor",
    }
)

# A declaration cannot start with one of these and go on as the C did.
OPENERS = _table(
    {
        "typedef": "CIN has no typedef: struct Point { ... } makes Point a type",
        "using": "CIN has no namespaces: delete this line",
        "static": "CIN has no static: leave it out, or use a global variable",
        "main": "it is written function main() -> int { ... }",
        "}": "no '{' is open here: is there a '}' too many?",
        "signed": "every int is signed: write int",
    }
)

TOKENS = _table(
    {
        "and or not": "the logical operators are &&, || and !",
        "->": "a field is reached with '.'",
    }
)

IN_PLACE_OF_A_VALUE = _table(
    {
        "&": POINTERS,
        "*": "CIN has no pointers, and a power is pow(x, y); to continue a line, end it with the operator",
        "+ / && || . ?": "to continue a line, end it with the operator",
        "[": "an array's values go in braces: int a[] = {1, 2}",
        "struct": "a struct is declared at the top level, and its variables by its name alone: Point p",
        "else": "no 'if' ends just before it: several statements need braces around them",
        "case default": "it belongs directly in the braces of a switch",
        ":": "CIN has no labels and no '::'",
    }
)

VARIABLES = CASTS | _table(
    {
        "NULL nullptr None nil": "write null",
        "this": "only a method has a this",
        "self": "in a method, write this",
        "cout endl std": _PRINTING,
        "cin": _READING,
        "True False": "write true or false",
        "import": "an import stands at the top level",
    }
)

FUNCTIONS = CASTS | _table(
    {
        "printf": f"CIN has no printf: {_PRINTING}",
        "puts putchar": _PRINTING,
        "scanf": f"CIN has no scanf: {_READING}",
        "gets fgets getline getchar": "input_str() reads a line",
        "sizeof len": _LENGTH,
        "malloc calloc free": "new T[n] makes an array, and the collector frees it",
        "str string to_string sprintf": 'write "" + x for the text of a number',
        "strcat": "join strings with +",
        "fabs": "abs(x) takes floats too",
        "elif": "write else if",
    }
)

TYPES = _table(
    {
        "double": "float is already 64 bits wide",
        "boolean": "write bool",
        "auto let": "write var x = 1, or name the type: int x = 1",
        "var": "var declares only a local variable that has a value: name the type here",
        "class": "a class is declared at the top level",
        "size_t int32_t int64_t uint32_t uint64_t": "write int, which is 64 bits wide",
        "goto": "CIN has no goto",
    }
)

FIELDS = _table({"length size len count": _LENGTH})
