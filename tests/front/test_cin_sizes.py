"""Long flat code works, nesting works up to its limit, and beyond a limit the refusal is located."""

import pytest

import cinbox


def lines(form, count, between="\n"):
    return between.join(form.replace("N", str(n)).replace("M", str(n + 1)) for n in range(count))


def run(body, top=""):
    source = f"{top}\nfunction main() {{\nint x = input()\n{body}\n}}"
    return cinbox.compile(source, cache=False, lazy=True).run(stdin=b"1").stdout.decode()


DOUBLING = "struct S0 { int a; string s }\n" + lines("struct SM { SN a; SN b }", 40)

WORKING = {
    "sum": (f"print({lines('x', 5000, ' + ')})", "", "5000"),
    "join": (f"""print("" + {lines("x + N", 500, " + ")})""", "", lines("1N", 500, "")),
    "conditions": (f"print({lines('x == -N', 2000, ' || ')})", "", "false"),
    "else if": ("x += 1998\n" + lines("if (x == N) print(N)", 2000, " else "), "", "1999"),
    "functions": (
        "print(f0())",
        lines("function fN() -> int { return fM() + 1 }", 999) + "function f999() -> int {}",
        "999",
    ),
    "globals": (lines("x += gN", 1000) + '\nprint(x, "")', lines("int gN = N", 1000), "499501"),
    "items": (f"string[] s = {{{lines(chr(34) + 'N' + chr(34), 5000, ',')}}}\nprint(s[4998 + x])", "", "4999"),
    "locals that share": (
        lines("for (int i = 0; i < 2; i++) { int j = i; while (j--) x++ }", 300) + "print(x)",
        "",
        "301",
    ),
    "doubling structs": ('S12 a = {1, "a"}, b; print(a == b); b = a; print(a == b)', DOUBLING, "falsetrue"),
    "views of views": (
        "int[] kept = 0\nfor (int i = 0; i < 2; i++) {\nint a[1] = {i + 5}; int[] v0 = a\n"
        + lines("int[] vM = vN", 500)
        + "\nif (i == 0) kept = v500 }\nprint(kept[0])",
        "",
        "5",
    ),
    "joined constant": ("print(strlen(S))", "const string S = " + lines('"ab"', 5000, " + "), "10000"),
    "operators": (f"print({'x || x && x | x ^ x & x == x < x << x + x * (' * 990}x{')' * 990})", "", "true"),
    "statements": (f"{'if (x) ' * 990}print(x)", "", "1"),
    "dimensions": (f"int a{'[1]' * 99} = {{7}}; print(a{'[0]' * 99})", "", "7"),
}

REFUSED = {
    "parentheses": ("(" * 100_000, "", "Nesting is too deep"),
    "blocks": ("{" * 100_000, "", "Nesting is too deep"),
    "prefixes": ("!" * 100_000, "", "Nesting is too deep"),
    "suffixes": ("x" + "[0]" * 100_000, "", "Nesting is too deep"),
    "braces": ("int a = " + "{" * 100_000, "", "Nesting is too deep"),
    "dimensions": ("int a" + "[1]" * 5000, "", "limit for a type is 100"),
    "views": ("int" + "[]" * 5000 + " a", "", "limit for a type is 100"),
    "rows": ("x = new int" + "[1]" * 5000, "", "limit for a type is 100"),
    "structs": ("", "struct S0 { }\n" + lines("struct SM { SN a }", 500), "limit for a type is 100"),
    "struct size": ("", "struct S0 { }\n" + lines("struct SM { SN a; SN b }", 60), "size must be at most"),
    "parameters": ("", f"function f({lines('int aN', 256, ',')}) {{ }}", "Too many parameters"),
    "integer": ("", "const int A0 = 3\n" + lines("const int AM = AN * AN", 16), "Constant too large"),
    "string": ("", 'const string A0 = "ab"\n' + lines("const string AM = AN + AN", 20), "Constant too large"),
    "digits": ("print(" + "9" * 100_000 + ")", "", "out of 64-bit range"),
    "frames": (lines("int aN[1 << 49]; aN[x] = 1", 2100), "", "frame needs"),
    "sparse items": (f"int m[20][1 << 30] = {{{'{1},' * 20}}}; m[x][x] = 1", "", "frame needs"),
    "global": ("g[x] = 1", "int g[1 << 45]", "out of bounds"),
    "globals": (lines("gN[x] = 1", 2100), lines("int gN[1 << 49]", 2100), "out of bounds"),
}


@pytest.mark.parametrize("name", WORKING)
def test_works(name):
    body, top, printed = WORKING[name]
    assert run(body, top) == printed


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(name):
    body, top, phrase = REFUSED[name]
    with pytest.raises(cinbox.Error, match=phrase) as refused:
        run(body, top)
    assert refused.value.line


def test_an_extern_may_take_a_struct_of_very_many_fields():
    source = DOUBLING + "\nextern function take(S40 s)\nfunction give(S40 s) { take(s) }"
    assert cinbox.compile(source, cache=False).functions == ("give",)


def test_a_function_beyond_the_engine_is_refused(monkeypatch):
    monkeypatch.setattr("cinbox.wasm.module._MOST_LOCALS", 100)
    with pytest.raises(cinbox.CompileError, match="2:10: Function too large"):
        run(lines("int vN = input()", 101) + "\nwhile (x--) {" + lines("print(vN)", 101) + "}")


CLEAN = b'// note\nfunction main() {\n\tprint("a\nb") /* c */\n\tprint(1)\n}\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + CLEAN.replace(b"\t", b"\xef\xbb\xbf\r").rstrip(),
        CLEAN.replace(b"note", "注释".encode("gbk")).replace(b" c ", "é".encode("latin-1")),
    ],
)
def test_files_as_people_save_them(saved):
    assert cinbox.compile(saved).run().stdout == b"a\nb1"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (CLEAN.decode().encode("utf-16-le"), "UTF-16"),
        (CLEAN.replace(b"1", "'é'".encode("latin-1")), "not UTF-8"),
        (CLEAN.replace(b"main", "主".encode("gbk")), "not UTF-8"),
    ],
)
def test_other_encodings_are_named_once(saved, cause):
    with pytest.raises(cinbox.CompileError, match=cause) as refused:
        cinbox.compile(saved)
    assert len(refused.value.errors) == 1
