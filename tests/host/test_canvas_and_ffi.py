import ctypes.util
import random
import string
from fractions import Fraction
from pathlib import Path

import needs
import pytest
from PIL import Image

import cinbox
from cinbox.host import font

LIBRARIES = f'int c = dlopen("{ctypes.util.find_library("c")}"), m = dlopen("{ctypes.util.find_library("m")}")\n'


def inked(path):
    with Image.open(path) as image:
        assert image.mode == "RGB"
        points = ((x, y) for x in range(image.width) for y in range(image.height))
        return {point for point in points if image.getpixel(point) == (0x12, 0x34, 0x56)}


def draw_line(x0, y0, x1, y1):
    def nearest(start, end, step):
        exact = start + Fraction((end - start) * step, steps or 1)
        return min(range(min(start, end), max(start, end) + 1), key=lambda n: (abs(n - exact), abs(n - start)))

    steps = max(abs(x1 - x0), abs(y1 - y0))
    return {(nearest(x0, x1, step), nearest(y0, y1, step)) for step in range(steps + 1)}


def fill_rect(x, y, w, h):
    return {(x + dx, y + dy) for dx in range(w) for dy in range(h)}


def fill_circle(x, y, r):
    return {(x + dx, y + dy) for dx in range(-r, r + 1) for dy in range(-r, r + 1) if dx * dx + dy * dy <= r * r}


def test_shapes_match_their_definitions(run_main):
    chance = random.Random(1)
    shapes = [
        (model, [chance.randint(-4, 12) for _ in range(model.__code__.co_argcount)])
        for model in [draw_line, draw_line, fill_rect, fill_circle] * 30
    ]
    statements = [
        f'canvas(9, 7); set_color(0x123456); {model.__name__}{tuple(arguments)}; save_png("{number}")'
        for number, (model, arguments) in enumerate(shapes)
    ]
    run_main("\n".join(statements), allow=["canvas", "files"])
    for number, (model, arguments) in enumerate(shapes):
        assert inked(str(number)) == model(*arguments) & fill_rect(0, 0, 9, 7), (model, arguments)


def test_huge_shapes_are_clipped_first(run_main):
    statements = """int far = 1 << 62; canvas(3, 3); set_color(0x123456)
        draw_line(-far, -far, far, far); draw_text(-far, far, "x"); save_png("line")
        fill_circle(0, 0, far); fill_rect(-far, -far, far, far); save_png("all")"""
    run_main(statements, allow=["canvas", "files"], max_instructions=10**5)
    assert inked("line") == {(0, 0), (1, 1), (2, 2)} and len(inked("all")) == 9
    with pytest.raises(cinbox.RunError, match="Canvas too large"):
        run_main("canvas(16385, 16384)", allow=["canvas"])
    with pytest.raises(cinbox.RunError, match="Canvas too large"):
        run_main("canvas(100001, 1)", allow=["canvas"])


def test_text(run_main):
    glyphs = [font.dots(character) for character in f" .,:-!?/{string.digits}{string.ascii_uppercase}"]
    assert len(set(map(tuple, glyphs))) == len(glyphs)
    run_main('canvas(9, 7); set_color(0x123456); draw_text(-8, 0, "xaß"); save_png("p")', allow=["canvas", "files"])
    wanted = {(x - 2, y) for x, y in font.dots("A")} | {(x + 4, y) for x, y in font.dots("?")}
    assert inked("p") == wanted & fill_rect(0, 0, 9, 7)


def test_show_canvas_needs_no_viewer(run_main):
    statements = (
        'setenv("PATH", "none"); setenv("TMPDIR", "."); print(show_canvas()); canvas(1, 1); print(show_canvas())'
    )
    assert run_main(statements, allow=["canvas", "processes", "environment"]) == "-10"
    assert [path.suffix for path in Path().iterdir()] == [".png"]


@needs.posix
@pytest.mark.parametrize("timeout", [None, 60])
def test_foreign_calls(timeout, run_main):
    statements = """int ints[1] = {-(1 << 40)}; float floats[2] = {2, 0.5}
        int labs = dlsym(c, "labs"), pow = dlsym(m, "pow")
        println(c, m, labs, pow, " ", ffi_call(labs, ints, 1), " ", ffi_callf(pow, floats, 2))
        print(dlopen(""), dlopen("./none"), dlsym(c, "no_such"), dlsym(labs, "labs"), lib_close(m), lib_close(m))"""
    assert run_main(LIBRARIES + statements, allow=["ffi"], timeout=timeout) == f"1234 {1 << 40} {2**0.5}\n00000-1"


@needs.posix
def test_handles_do_not_pile_up_and_names_are_not_cut(run_main):
    statements = f"""int n = 0; while (dlopen("{ctypes.util.find_library("m")}") != 0) n++
        print(n, " ", dlsym(c, "labs") == dlsym(c, "labs"), dlsym(c, "labs" + base64_decode("AHg=")))"""
    assert run_main(LIBRARIES + statements, allow=["ffi"]) == "1022 true0"


@needs.posix
@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ffi_call(f, a, 9)", "too many arguments .9, max 8."),
        ("ffi_call(c, a, 1)", "invalid function handle"),
        ("lib_close(c); ffi_call(f, a, 1)", "invalid function handle"),
        ("ffi_call(f, a, 2)", "Buffer too small"),
        ("ffi_call(f, a, 1)", "time limit"),
    ],
)
def test_foreign_call_errors(call, message, run_main):
    with pytest.raises(cinbox.RunError, match=message):
        run_main(f'{LIBRARIES}int a[1] = {{30}}, f = dlsym(c, "sleep"); {call}', allow=["ffi"], timeout=0.5)
