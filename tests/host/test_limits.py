"""The program's limits hold for the host's memory and time during a builtin."""

import tracemalloc
from pathlib import Path

import needs
import pytest

import cinbox
from cinbox.host import session

ALLOW = ["files", "environment", "canvas"]
MIB = 1 << 20


@pytest.mark.parametrize(
    ("call", "error", "most_mib"),
    [
        ("file_exists(s)", "Argument too long", 1),
        ("sha256(s)", "", 4),
        ('file_write("f", s)', "", 4),
        pytest.param('file_read("/dev/zero")', "Heap exhausted", 40, marks=needs.posix),
        ("canvas(9, 9); draw_text(0, 0, s)", "", 16),
        ("canvas(16000, 16000); fill_rect(0, 0, 1, 16000)", "Heap exhausted", 66),
    ],
)
def test_the_memory_of_a_builtin(call, error, most_mib, tmp_path, monkeypatch):
    """The string has 8 MiB, and the heap 32."""
    monkeypatch.chdir(tmp_path)
    source = f'function main() {{ string s = "/./\\U0001F600/"\nfor (int i = 0; i < 20; i++) s += s\n{call} }}'
    program = cinbox.compile(source, optimize=0, cache=False)
    program.prepare()
    with pytest.raises(cinbox.InstructionLimitError):  # Compiles the variant before anything is measured.
        program.run(mem_size=64 * MIB, max_instructions=1)
    message = ""
    tracemalloc.start()
    try:
        program.run(allow=ALLOW, mem_size=64 * MIB)
    except cinbox.RunError as stopped:
        message = stopped.message
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert message.startswith(error) if error else not message
    assert peak < (most_mib + 2) * MIB


@needs.posix
@pytest.mark.parametrize("limit", [{"max_instructions": 10**6}, {"timeout": 0.05}])
def test_a_limit_ends_an_endless_copy(limit, run_main):
    with pytest.raises(cinbox.LimitError):
        run_main('file_copy("/dev/zero", "/dev/null")', allow=ALLOW, **limit)


def test_a_large_folder_meets_the_limits(run_main, monkeypatch):
    Path("a").mkdir()
    for number in range(1200):
        Path(f"a/{number}").touch()
    with pytest.raises(cinbox.InstructionLimitError):
        run_main('dir_remove("a")', allow=ALLOW, max_instructions=2000)
    monkeypatch.setattr(session, "_LEAST_ALLOWANCE", 0)
    with pytest.raises(cinbox.HeapExhaustedError, match="listing a folder"):
        run_main('dir_list("a")', allow=ALLOW, mem_size=1 << 15)
