import itertools
import random
import sys

import pytest

import cinbox
from cinbox.abi.compiled import Sources, Variant
from cinbox.compiler.translation import Translation
from cinbox.front.ucpu import flow
from cinbox.front.ucpu.instructions import OPCODES
from cinbox.front.ucpu.operands import CONDITIONS
from cinbox.ir.graphs import Reach
from cinbox.ir.model import Slot

MASK = (1 << 64) - 1
EDGES = [0, 1, -1, 2**63 - 1, -(2**63), 5]


def assembled(source, **settings):
    return cinbox.compile(source, language="asm", cache=False, lazy=True, **settings)


def output(source, **options):
    return assembled(source).run(**options).stdout.decode()


def conditions_after(a, b, carry):
    total = (a & MASK) + (b & MASK) + carry
    n, z, c, v = total >> 63 & 1, total & MASK == 0, total >> 64, not -(2**63) <= a + b + carry < 2**63
    even = [z, c, n, v, c and not z, n == v, not z and n == v, True]
    return "".join(f"{int(bool(holds))}{int(not holds)}" for holds in even)


@pytest.mark.parametrize("between", ["", "cbz x9, .on\n.on:"], ids=["known", "after a join"])
def test_flags_follow_the_arithmetic(between):
    rows = list(itertools.product(EDGES, EDGES, (0, 1)))
    shown = "".join(f"out {name}\n" for name in CONDITIONS)
    body = "".join(
        f"cmp [x5, 16], 1\n{name} xzr, x1, x2\n{between.replace('.on', name)}\n{shown}"
        for name in ("adds", "subs", "addc", "subc")
    )
    table = "".join(f"dq {a}, {b}, {carry}\n" for a, b, carry in rows)
    source = f"top: ldp x1, x2, [x5]\n{body}add x5, 24\ncmp x5, end\nb.lt top\n.data\n{table}end:"
    wanted = (((a, b, 0), (a, ~b, 1), (a, b, carry), (a, ~b, carry)) for a, b, carry in rows)
    assert output(source) == "".join(conditions_after(*each) for row in wanted for each in row)


def random_program(chance):
    """Any instruction with any operands, mostly within memory and within the program."""
    length = 150

    def register():
        return chance.choice(["x0", "x1", "x2", "x3", "xzr"])

    def memory():
        return f"[{chance.choice(['sp', 'sp', 'fp', 'xzr'])}, {chance.choice([0, 0, 8, 8, 16, 3, 12])}]"

    def source():
        number = chance.choice([*EDGES, chance.randrange(length)])
        return str(
            chance.choice([register(), register(), number, memory(), chance.choice([*CONDITIONS, "v1.2", "2.5"])])
        )

    def spelled(letter):
        if letter == "t":
            return str(chance.choice([chance.randrange(length)] * 5 + ["x4", "[fp, 64]"]))
        choices = {"s": source, "a": memory, "c": lambda: chance.choice(CONDITIONS), "memory": lambda: "[x4, 1]"}
        others = {"immediate": "2", "lane": "v1.3"}.get(letter) or f"v{chance.randrange(2)}"
        return choices[letter]() if letter in choices else register() if letter in "dnm" else others

    rare = ("HALT", "SYS", "BR", "JALR", "DIV", "FDIV", "VDIV")
    common = ["push x1", "push x2", "pop x2", "mov fp, sp", "addi sp, sp, -8", "sd x3, [fp]", "ld x3, [sp]", "inc x1"]
    lines = ["addi sp, sp, -4000", "mov fp, sp"]
    while len(lines) < length:
        row, label = chance.choice(OPCODES), f"L{chance.randrange(length)}"
        if row.mnemonic not in rare:
            lines.append(f"{row.mnemonic} {', '.join(map(spelled, chance.choice(row.forms)))}")
        lines.append(chance.choice([*common, "dec x7\ncbz x7, -1", f"mov x4, {label}", "jalr x4, x4", "br x4"]))
        lines[-1:] = lines[-1].split("\n")
    stopping = "inc x8\nout x1\ntbnz x8, 9, -1"
    labelled = [f"L{index}: {line}" for index, line in enumerate(lines)]
    return (
        "\n".join(f"{line}\n{stopping}" if index % 4 == 0 else line for index, line in enumerate(labelled)) + "\njmp 2"
    )


def outcome(source, optimize):
    with cinbox.Process(assembled(source, optimize=optimize), mem_size=1 << 15, max_instructions=10**6) as process:
        try:
            process.run()
        except cinbox.InstructionLimitError:
            return None
        except cinbox.RunError as error:
            return process.stdout, process.memory.get_snapshot(0, 1 << 15), error.message, error.line
        return process.stdout, process.memory.get_snapshot(0, 1 << 15), repr(process.usage().registers)


@pytest.mark.parametrize("seed", range(8))
def test_the_fast_form_agrees_with_the_compact_form(seed, monkeypatch):
    source = random_program(random.Random(seed))
    if seed % 2:
        monkeypatch.setattr(flow, "_LONGEST_REGION", 40)
    fast = outcome(source, 2)
    monkeypatch.setattr(flow.Plan, "_cut", lambda self, repeatable: [])
    assert fast == outcome(source, 0)


def test_calls_that_never_return_take_no_native_stack():
    source = "mov x1, 3000000\ntop: call away\naway: pop xzr\ndec x1\ncbnz x1, top\nout sp"
    assert output(source, mem_size=1 << 14) == "16376"


def test_deep_recursion_comes_back_into_nested_loops():
    source = """
        down: cbz x1, up
              dec x1
              call down
              inc x0
        up:   ret
        main: mov x2, 3
        outer: mov x3, 4
        inner: mov x1, 500
              call down
              dec x3
              cbnz x3, inner
              dec x2
              cbnz x2, outer
              out x0"""
    assert output(source) == "6000"


@pytest.mark.parametrize(
    ("body", "length"),
    [
        ("nop\n" * 100, 100),
        ("push x1\npop x2\nldp x3, x4, [0]\nrbit x3, x4\nvst1 v1, [x3]", 5),
        ("mov x0, x1\nsys 22\nsys 24\nout 10", 4),
        ("mov x0, 2.5e-200\nsys 21\nsys 3\nsys 23\nsys 30\nsys 100", 6),
        ("cbnz x1, over\n" + "inc x2\n" * 60 + "over:", 1),
        ("lui x2, 0\nauipc x2, 0\nadd x2, 2\nbr x2\nnop", 5),
    ],
    ids=range(6),
)
def test_steps_stay_near_the_instructions_executed(body, length):
    steps = assembled(f"mov x1, 1000\ntop: {body}\ndec x1\ncbnz x1, top").run(timeout=100).instructions
    assert 0.1 < steps / (1000 * (length + 2)) < 10


@pytest.mark.parametrize(
    "source", ["top: jmp top", "top: push top\nret", "push 0\nret", "top: call f\nf: pop x1\nbr x0"]
)
def test_the_instruction_limit_names_a_line(source):
    program = assembled(source)
    for limit in range(1000, 1012):
        with pytest.raises(cinbox.InstructionLimitError) as caught:
            program.run(max_instructions=limit)
        assert caught.value.line


def test_no_system_call_uses_the_collected_heap_or_the_guest_stack():
    text = "".join(f"sys {number}\n" for number in range(160)) + "in x0\nout x0\nout v0"
    module = Translation(Sources("all.asm", "asm", text.encode(), None), Variant(), archive=None).unit.module
    reach = Reach([module.main])
    assert not [each for each in reach.functions if any(instr.op.name == "rt#collects" for instr in each.instrs())]
    assert not [each for each in reach.functions if Slot in map(type, each.operands())]
    assert all(datum.private for datum in reach.data)


def test_system_calls_write_only_their_results():
    source = """
        mov x0, -12\nsys 22\nmov x1, x0\nsys 25\nmov x0, 2.5\nsys 23\nsys 131\nsys 30
        mov x0, 0\nsys 130\nmov x1, x0\nsys 80\nin x1\nsb x1, [1]"""
    with cinbox.Process(assembled(source), mem_size=8192, stdin=b"ab\r\n 0007 \n", args=["c"]) as process:
        process.memory.write_block(0, b"." * 8192)
        process.run()
        heap = b"".join(text.ljust(16, b".") for text in (b"-12-12\0", b"ab\0", b"AB\0", b"c\0", b"c/c\0"))
        buffers = b"-12\0".ljust(16 + 64, b".") + b"2.5\0"
        assert process.memory.read_block(0, 8192) == b".\7".ljust(4096, b".") + (
            heap.ljust(2048, b".") + buffers
        ).ljust(4096, b".")


def test_joining_strings_that_lie_in_the_free_heap():
    program = assembled("ldp x0, x1, [0]\nsys 25\nsys 24")
    free = b"abcdefghijkl\0mnopqrs\0tuvwxyz0123456789\0"
    for first, second in itertools.product(range(0, len(free), 3), repeat=2):
        with cinbox.Process(program, mem_size=256) as process:
            process.memory.write_block(124, free)
            process.memory.write_qword(0, 124 + first)
            process.memory.write_qword(8, 124 + second)
            assert process.run().stdout == free[first:].split(b"\0")[0] + free[second:].split(b"\0")[0]


@pytest.mark.parametrize(
    ("line", "number"),
    [(" " * 5000 + "-" + "0" * 5000 + "100\t \r", -100), ("\u3000+7\u00a0", 7), ("1 1", 0), ("1" * 5000, 0), ("", 0)],
    ids=range(5),
)
def test_input_reads_any_line_as_atoi_does(line, number):
    assert output("in x0\nsys 22\nsys 24\nin x0\nout x0", stdin=f"{line}\n9".encode(), mem_size=8192) == f"{number}9"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("sys 22", "Address 0x880 out of bounds (memory size 0x100, access width 2)"),
        ("mov x0, 256\nsys 16", "Address 0x100 out of bounds (memory size 0x100, access width 1)"),
        ('mov x0, 1\nsys 18\n.data\nasciz "ab"', "Address 0x100 out of bounds (memory size 0x100, access width 1)"),
        ("vld1 v0, [241]", "Address 0xf1 out of bounds (memory size 0x100, access width 16)"),
        ("ldp x1, x2, [241]", "Address 0xf9 out of bounds (memory size 0x100, access width 8)"),
        ("csel x0, x0, [-1], AL\nb [-1], NV\ncbnz x0, [-1]\njalr [-1, 5]\nsys 27", "Runtime abort"),
        ("mov x0, -1\nsys 20", "Heap exhausted: need 18446744073709551615 bytes, free 120 bytes (heap 0x80-0xf8)"),
        ("sys 131", "Heap exhausted (string operation): need 208 bytes, free 120 bytes (heap 0x80-0xf8)"),
        ("sys 9", "Float division by zero (SYS)"),
        ("fdiv v0, v0, v0", "Float division by zero"),
        ("sys -1", "unsupported SYS call id: -1"),
        ("sys 116", "Host capability disabled in sandbox mode (SYS 116: KEYHIT), and not provided by cinbox"),
    ],
)
def test_fault(source, message):
    with pytest.raises(cinbox.RunError) as caught:
        output(source, mem_size=256, stdin=b"x" * 200)
    assert caught.value.message.partition(". Try")[0] == message
    assert caught.value.line == source.partition("\n.data")[0].count("\n") + 1


@pytest.mark.skipif(sys.platform != "linux", reason="names a library of Linux")
def test_host_builtins_take_strings_and_buffers(command, tmp_path):
    (tmp_path / "host.asm").write_text("""
        mov x0, name\nmov x1, text\nsys 52\nmov x0, name\nsys 51\nsys 24
        mov x0, library\nsys 140\nmov x1, symbol\nsys 141\nmov x1, 0\nmov x2, 1\nsys 143\nsys 21
        sys 40
        .data
        dq 0x4022000000000000
        name: asciz "note.txt"
        text: asciz "kept "
        library: asciz "libm.so.6"
        symbol: asciz "sqrt"
    """)
    done = command("host.asm")
    assert done.stdout == b"kept 3"
    assert b"SYS 40 (AUDIOSTOP) is not provided by cinbox" in done.stderr
