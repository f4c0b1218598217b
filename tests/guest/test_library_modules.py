"""What holds for the library as a whole: its names, its cost when unused, its errors and its reference."""

import re
from pathlib import Path

import pytest
from library_reference import PAGE, SOURCES, current_page, exports

import cinbox
from cinbox.abi.compiled import Sources, Variant
from cinbox.compiler.archives import archive_for
from cinbox.front.cin import builtins
from cinbox.front.cin.bundled import MODULES_NOT_PROVIDED
from cinbox.front.unit import GUEST

IMPORT_ALL = "".join(f'import "{name}"\n' for name in SOURCES)
EXPORTS = [export for source in SOURCES.values() for export in exports(source)]
ARGUMENTS = {"string": '""', "BigInt": "big", "Frac": "fraction"}


def run(source, **options):
    return cinbox.compile(source, optimize=0, cache=False, lazy=True).run(**options).stdout.decode()


def call_of_everything():
    """It is compiled, and never reached."""
    functions = (re.match(r"(\w+)\(([^(]*)\)", declaration) for declaration, _ in EXPORTS)
    calls = [
        f"{function[1]}({', '.join(ARGUMENTS.get(kind, '0') for kind in function[2].split()[::2])})"
        for function in functions
        if function
    ]
    return "BigInt big\nFrac fraction\nif (!at_eof()) {\n" + "\n".join(calls) + "\n}\n"


def test_the_reference_is_current():
    assert all(comment for _, comment in EXPORTS)
    assert PAGE.read_text("utf-8") == current_page(), "run python tests/guest/library_reference.py"


def test_libs_lists_each_module(command):
    lines = command("--libs").stdout.decode().splitlines()
    assert [line.split()[0] for line in lines] == [*SOURCES]
    assert len(lines) == 39
    assert "str.cin Small tests, counts and repeats of strings." in [" ".join(line.split()) for line in lines]


def test_a_program_may_use_any_private_or_builtin_name_and_still_prints_as_cms():
    text = "\n".join(path.read_text("utf-8") for path in Path(GUEST, "lib").rglob("*.cin"))
    functions = {*re.findall(r"^(?:inline |cold )?function (\w+)", text, re.M), *builtins.names()} - {"print", "at_eof"}
    data = "\n".join(re.findall(r"^(?!export|import|function|inline|cold|struct|class)\w.*", text, re.M))
    values = {*re.findall(r"(?<=[\w\],{] )\w+", re.sub(r'".*"|const \w+|enum \w+', "x", data))}
    types = {*re.findall(r"^(?:struct|class|enum) (\w+)", text, re.M)}
    mine = [f"function {name}(int a, int b) -> int {{ return 7 }}" for name in sorted(functions)]
    mine += [f'string {name} = "mine"' for name in sorted(values) if not name[0].isdigit()]
    mine += [f"struct {name} {{ string own }}" for name in sorted(types)]
    main = """int a[3] = {3, 1, 2}
        sort_bubble(a, 3); queue_push(a[0]); tree_insert(5); Node node = {treap}
        print(queue_pop(), tree_inorder_str(), s_upper("x"), csv_get("a,b", 1))
        print(sort(0, 0), max(1, 2), node.own, size)"""
    source = IMPORT_ALL + "\n".join(mine) + f"\nfunction main() {{\n{call_of_everything()}{main}\n}}"
    program = cinbox.compile(source, optimize=0, cache=False, lazy=True)
    assert program.run().stdout == b"15Xb77minemine"
    listing = cinbox.compile(program.to_cms(), language="cms", optimize=0, cache=False, lazy=True)
    assert listing.run().stdout == b"15Xb77minemine"


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ('import "sort.cin"\nfunction main() { quicksort(0, 0, 0, 0) }', "Unknown function: quicksort"),
        ('import "queue.cin"\nfunction main() { print(stack) }', "Undefined variable: stack"),
        ('import "graph.cin"\nfunction main() { Arc arc }', "Unknown type: Arc"),
        (
            'import "net.cin"\nfunction main() { tcp_recv_through_newline(1, 0, 0) }',
            "Unknown function: tcp_recv_through_newline",
        ),
        ('import "shared/arrays.cin"', "Import file not found"),
        ('import "lib/shared/arrays.cin"', "Import file not found"),
        *((f'import "{name}"', "cinbox does not provide it") for name in (*MODULES_NOT_PROVIDED, "lib/gui.cin")),
    ],
)
def test_what_a_program_cannot_reach(source, phrase):
    with pytest.raises(cinbox.CompileError, match=phrase):
        run(source)


def test_the_last_definition_serves_every_call():
    mine, main = (
        'function t_two(int v) -> string { return "x" }\n',
        'function main() { print(t_two(1), " ", t_ms(62)) }',
    )
    assert run(f'import "time.cin"\n{mine}{main}') == "x x:x"
    assert run(f'{mine}import "time.cin"\n{main}') == "01 01:02"


def test_only_functions_that_use_an_exported_global_or_a_function_value_are_compiled_with_each_program():
    archive = archive_for(Sources("main.cin", "cin", b"", None), Variant())
    left_out = {
        name
        for module, source in SOURCES.items()
        for name in re.findall(r"^export function (\w+)", source, re.M)
        if module != "test.cin" and not archive.find_member(f"lib/{module}", name)
    }
    assert left_out == {"path_parts_into", "regex_replace_with"}


def test_state_that_is_not_used_takes_no_memory():
    main = "function main() { print(i_max(1, 2), queue_size(), tree_size(), go_len(0), path_is_sep(47)) }"
    assert run(IMPORT_ALL + main, mem_size=256) == "20001"


@pytest.mark.parametrize("optimize", [0, 2])
@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        ("sort_quick(a, -1, 2)", "negative array index"),
        ("stat_mode(a, 1 << 60)", "index >= length"),
        ("mat_det(a, 1 << 32)", "index >= length"),
        ('s_repeat("abc", 1 << 62)', "Heap exhausted"),
        ("uf_reset(1 << 40)", "Heap exhausted"),
        ("bi_fact(1 << 40)", "Heap exhausted"),
        ("bi_pow(bi_from_int(-2), 1 << 62)", "Heap exhausted"),
        ("bs_set(512)", "only the bits 0 to 511"),
        ("for (int i = 0; i < 1; bs_toggle(-1)) i++", "only the bits 0 to 511"),
        ("bs_select(2)", "only the slots 0 and 1"),
        ("set_add(3, 1)", "only the sets 0, 1 and 2"),
        ("set_add(0, -1)", "only the values 0 to 127"),
        ("set_add(0, 128)", "only the values 0 to 127"),
        ('path_parts_into(s_repeat("a/", 129))', "only 128 segments"),
        ("mat_set(a, 1, 0, 1, 7)", "outside the matrix"),
        ("mat_set(a, 1, -1, 0, 7)", "outside the matrix"),
        ("comb_collatz_steps(8528817511)", "Integer overflow"),
        ("a[0] = 1 << 40; stat_variance_x1000(a, 3)", "Integer overflow"),
        ("a[0] = 1 << 62; stat_stdev_x100(a, 3)", "Integer overflow"),
        ("graph_reset(2, 1); graph_add_edge(0, 1, -1); graph_dijkstra(0, a)", "negative weight"),
        ('io_read("file")', "SYS 51: FILEREAD"),
        ("tcp_recv_line(1, a, 8)", "SYS 149: TCPRECV"),
    ],
)
def test_an_error_names_the_line_of_the_call(call, phrase, optimize):
    source = f"function main() {{\nint a[3]\n{call}\n}}\n{IMPORT_ALL}"
    with pytest.raises(cinbox.RunError, match=phrase) as caught:
        cinbox.compile(source, name="mine.cin", optimize=optimize, cache=False, lazy=True).run()
    assert (caught.value.location.file, caught.value.location.line) == ("mine.cin", 3)


def test_a_refusal_is_no_error_where_the_program_tests_it_or_has_its_own_function():
    assert run('import "bitset.cin"\nfunction main() { if (!bs_set(512)) print("refused") }') == "refused"
    mine = "function bs_set(int i) -> int { print(i); return 0 }"
    assert run(f'import "bitset.cin"\n{mine}\nfunction main() {{ bs_set(512) }}') == "512"


def test_big_integer_loops_leave_no_garbage():
    loop = "bi_mul_into(a, a, b); bi_add_into(a, b, b); bi_sub_into(b, a, b); bi_mul_small_into(b, 3, b)"
    main = f"BigInt a = bi_from_int(99), b; for (int i = 0; i < 5000; i++) {{ {loop} }} print(bi_to_str(b))"
    assert run(f'import "bigint.cin"\nfunction main() {{ {main} }}', gc="arena", mem_size=1 << 15) == "29403"
