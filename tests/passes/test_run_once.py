"""Long code that runs once does the same from a tape as it does compiled, in any language."""

import random

import pytest

import cinbox
from cinbox.abi.compiled import Sources, Variant
from cinbox.compiler.build import Build
from cinbox.compiler.hosted import translate
from cinbox.compiler.pipeline import WASMTIME, run_passes
from cinbox.ir.tape import Tape

CMS_HEAD = """.type Odd
    .size 3
.datas
    .space #1, 64
.func mix
    .arg %1 %2, cms#int64
    call %1, cms#int64#*, %1 31
    call %res, cms#int64#xor, %1 %2
.func main
    .stvarb 1, cms#bool
    call %0, work, 7
.func work
    .mode static
    .dyvarb 3
    .stvarb 300, cms#int64
    .stvarb 2, cms#int8
    .stvarb 1, cms#pointer
    .stvarb 1, cms#string
    .stvarb 1, cms#bool
    .stvarb 1, cms#float64
    .stvarb 1, Odd
    .stvarb 2, cms#int64
    .arg %5
    call %0, print_int64, %5
    call %1d, cms#pointer#->int64, %303
    call %303, cms#alloc, 16
"""
CMS_SECOND_CALL = "work, 7\n    jumpnot %1, #end\n    call %0, work, 8\n#end\n"
CMS_LINES = [
    *["call %{a}, mix, %{b} %{c}", "call %{a}, cms#int64#+, %{b} {big}", "load %{a}, {big}"] * 6,
    "call %301, cms#int8#+, %301 {small}",
    "call %306, cms#float64#+, %306 {small}",
    "call %306, cms#float64#*, %306 0.{a}",
    "call %2d, mix, %{a} {small}\n    mov %res, %2d ; a comment",
    "call %0, cms#int64#store, %303[8] %{a}\n    call %{b}, cms#int64#load, %303[8]",
    'call %304, cms#string#of, %{a}\n    call %3d, cms#string#+, %304 "{b}"',
    "push %{a}\n    push {small}, cms#int8\n    pop %302\n    pop %{b}",
    "load %307, {small}\n    cpyn %{a}, %307, 3",
    "load %1d, {small}, Odd\n    mov %g1, %1d",
    "load (%308), {big}, cms#int64\n    mov %{a}, %308",
    "call %0, Chill#Core#println, %{a} %301 %302 %306 %res %1d %3d %g1",
]
CMS_CONTROL = [
    "call %305, cms#int64#<, %{a} %{b}\n    jumpif %305, #skip{n}\n    mov %{a}, %{c}\n#skip{n}",
    "load %309, 3\n#loop{n}\n    call %{a}, mix, %{a} %309\n    call %309, cms#int64#-, %309 1\n"
    "    call %305, cms#int64#>, %309 0\n    jumpif %305, #loop{n}",
]
CIN_HEAD = """struct P { int x; string s }
int total
int table[8]
function mix(int a, int b) -> int { return a * 31 ^ b }
function pair(int a) -> int[] { int[] made = new int[2]; made[1] = a; return made }
function main() { work(7) }
function work(int v0) {
    P p; string s; float f; bool odd; int[] view = table
""" + "".join(f"    int v{n} = {n}\n" for n in range(1, 301))
CIN_LINES = [
    *["v{a} = mix(v{b}, v{c} + v0)", "v{a} += {big}"] * 4,
    "f = f * 0.{a} + {small}",
    's = "{b}" + v{a}; p.s = s + odd',
    "view = pair(v{a}); total += view[1] + view.length",
    "table[v{a} & 7] = p.x; p.x = v{b}; odd = v{c} % 2 == 0",
    "println(v{a}, s, p.s, f, total, table[3])",
]
CIN_CONTROL = ["if (v{a} < v{b}) v{a} = v{c}", "v{b} = 3; for (int i = 0; i < 3; i++) v{a} = mix(v{a}, v{b})"]
LANGUAGES = {"cms": (CMS_HEAD, CMS_LINES, CMS_CONTROL, ""), "cin": (CIN_HEAD, CIN_LINES, CIN_CONTROL, "}")}


def random_program(language, seed, last=""):
    head, lines, control, tail = LANGUAGES[language]
    chance, text = random.Random(seed), []
    for n in range(1200):
        a, b, c = (chance.randint(1, 300) for _ in range(3))
        big, small = (
            chance.getrandbits(chance.choice([1, 8, 20, 62])) * chance.choice([1, -1]),
            chance.randint(-128, 127),
        )
        line = chance.choice(control if n % 150 == 70 else lines)
        text.append("    " + line.format(a=a, b=b, c=c, n=n, big=big, small=small))
    return head + "\n".join([*text, last, tail])


def tapes_and_size(source, language):
    build = Build(translate(Sources("long", language, source.encode(), None), Variant(0)))
    run_passes(build, WASMTIME)
    return len(build.module.positions), sum(len(list(each.instrs())) for each in build.reach.functions)


def run(source, language, **options):
    return cinbox.compile(source, language=language, cache=False, lazy=True).run(**options).stdout


@pytest.mark.parametrize("language", LANGUAGES)
def test_tape_does_what_compiled_code_does(language):
    once = random_program(language, 1)
    # A second call, which is never made, keeps the function off the tape.
    twice = once.replace("work(7)", "work(7); if (arg_count() > 9) work(8)").replace("work, 7\n", CMS_SECOND_CALL)
    assert tapes_and_size(once, language)[0] and not tapes_and_size(twice, language)[0]
    assert run(once, language, collect_always=True) == run(twice, language)


@pytest.mark.parametrize(
    ("language", "head", "line", "tail"),
    [
        ("cms", ".func main\n    .stvarb 1, cms#int64\n", "    call %1, cms#int64#/, 7 {}\n", ""),
        ("cin", "function main() {\n    int a\n", "    a = idiv(a, a * 0 + {})\n", "}"),
    ],
)
def test_long_code_is_small_and_an_error_in_it_names_its_line(language, head, line, tail):
    source = head + "".join(line.format(n) for n in range(-2000, 100)) + tail
    assert tapes_and_size(source, language)[1] < 300
    with pytest.raises(cinbox.RunError, match="Division by zero") as raised:
        run(source, language)
    assert [(frame.function, frame.location.line) for frame in raised.value.stack] == [("main", 2003)]


def test_the_parts_of_a_top_level_share_a_tape():
    source = "(let a 1)\n" + "".join(f"(set a (+ a {n}))\n" for n in range(1000)) + "(println a)"
    tapes, size = tapes_and_size(source, "chill")
    assert (tapes, size < 1000, run(source, "chill")) == (1, True, b"499501\n")


def test_a_loop_stays_compiled():
    body = "    call %1, cms#int64#+, %1 1\n" * 1500 + "    call %2, cms#int64#<, %1 9000\n"
    source = f".func main\n    .stvarb 1, cms#int64\n    .stvarb 1, cms#bool\n#top\n{body}    jumpif %2, #top\n"
    assert not tapes_and_size(source, "cms")[0]


def test_a_late_line_is_checked_like_the_first():
    source = (
        ".func main\n    .stvarb 1, cms#int8\n" + "    load %1, 255\n" * 1500 + "    load %1, 256\n    load %2, 1\n"
    )
    with pytest.raises(cinbox.CompileError) as raised:
        run(source, "cms")
    assert [(each.line, each.message[:12]) for each in raised.value.errors] == [
        (1503, "Number too l"),
        (1504, "Unrecognized"),
    ]


def test_a_pointer_on_a_tape_starts_null():
    body = "".join(f"    call %1, cms#pointer#->int64, %{n}\n    call %0, print_int64, %1\n" for n in range(2, 702))
    source = ".func main\n    .stvarb 1, cms#int64\n    .stvarb 700, cms#pointer\n" + body
    assert tapes_and_size(source, "cms")[0]
    assert run(source, "cms") == b"0\n" * 700


def test_a_far_register_takes_no_room_on_a_tape():
    body = "    call %1, cms#int64#+, %1 1\n" * 1500 + "    mov %9000000, %1\n" * 2
    source = f".func main\n    .stvarb 9000000, cms#int64\n{body}    call %0, print_int64, %9000000\n"
    assert run(source, "cms") == b"1500\n"


def test_a_stretch_that_is_set_aside_keeps_the_lines_that_it_is_given():
    body = "".join(f"    .line {n}\n    call %1, cms#int64#+, %1 1\n" for n in range(1, 1200))
    head = '.program\n    .source 1, "a.src"\n.func main\n    .stvarb 1, cms#int64\n    .line 1, 1\n'
    with pytest.raises(cinbox.RunError, match="Division by zero") as raised:
        run(f"{head}{body}#last\n    call %1, cms#int64#/, %1 0\n", "cms")
    assert [frame.location.line for frame in raised.value.stack] == [1199]


def test_forms_that_are_seldom_used_do_not_all_become_shapes(monkeypatch):
    shapes, add_shape = [], Tape.add_shape
    monkeypatch.setattr(Tape, "add_shape", lambda tape, shape: shapes.append(shape) or add_shape(tape, shape))
    head = ".func main\n .stvarb %1, cms#int64\n .stvarb %2, cms#pointer\n call %2, cms#alloc, 8000\n"
    lines = "".join(f" call %0, cms#int64#store, %2[{8 * number}] {number}\n" * 2 for number in range(1000))
    tail = " call %1, cms#int64#load, %2[7992]\n call %0, print_int64, %1\n"
    assert cinbox.compile(head + lines + tail, language="cms", cache=False).run().stdout == b"999\n"
    assert 0 < len(shapes) < 100
