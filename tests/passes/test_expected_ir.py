"""What each pass makes of a few lines. The folder in expected/ names the pass, and NAME.after holds the IR after it.

A first line such as `// variant: counted=true` changes the variant. To rewrite the files, set CINBOX_UPDATE_EXPECTED=1,
and then read the diff.
"""

import os
import re
import tomllib
from pathlib import Path

import pytest

from cinbox.abi.compiled import Sources, Variant, language_of
from cinbox.compiler.dumping import ir_after, pass_names

EXPECTED = Path(__file__).with_name("expected")
CASES = sorted(path for path in EXPECTED.glob("*/*") if path.suffix != ".after")


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_pass(path):
    changes = re.match(r"(?://|;) variant: (.*)", path.read_text())
    variant = Variant(callable=True, **tomllib.loads(changes[1].replace(", ", "\n") if changes else ""))
    sources = Sources(path.name, language_of(path.name), path.read_bytes(), None)
    found = ir_after(sources, variant, path.parent.name)
    if os.environ.get("CINBOX_UPDATE_EXPECTED"):
        path.with_suffix(".after").write_text(found)
    assert found.startswith("function") and found == path.with_suffix(".after").read_text()


def test_every_pass_that_changes_the_ir_has_a_case():
    passes = {*pass_names(Variant()), *pass_names(Variant(native="this processor"))}
    only_for_huge_functions = {"spill", "limit-hoisting"}  # They have tests of their own.
    tested = {path.parent.name.replace("_", "-") for path in CASES}
    assert passes - tested - only_for_huge_functions == {"note-lines", "optimise", "place-data", "state"}


def test_the_command_dumps_a_pass_or_lists_them(quick_command, tmp_path):
    (tmp_path / "a.cin").write_text("function main() { int zero = arg_count()  println(7 % zero) }")
    assert b"fail#division" not in quick_command("--dump-after", "lower", "a.cin").stdout
    assert b"fail#division" in quick_command("--dump-after", "expand", "a.cin").stdout
    assert b"lower, expand" in quick_command("--dump-after", "nothing", "a.cin").stderr


def test_a_number_is_printed_without_making_a_string(quick_command, tmp_path):
    (tmp_path / "a.cin").write_text('function main() { println(read_float(), "n" + int_to_str(read_int())) }')
    lowered = quick_command("--dump-after", "lower", "a.cin").stdout
    assert b"write_float" in lowered and b"write_int" in lowered
    assert b"float_text" not in lowered and b"int_text" not in lowered
