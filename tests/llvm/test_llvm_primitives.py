import pytest

from cinbox.ir.intrinsics import CALL, INTRINSICS
from cinbox.llvm import function
from cinbox.llvm.primitives import PRIMITIVES


def test_every_primitive_has_instructions():
    named = {row.primitive for row in INTRINSICS.values() if row is not CALL and not row.width}
    plain = {each for each in named if each not in function._SPECIAL} - {"element"}  # LLVM selects addresses itself.
    assert {part for each in plain for part in each.split()} <= set(PRIMITIVES)


def test_llvm_accepts_every_template():
    llvm = pytest.importorskip("llvmlite.binding")
    definitions = []
    for name, row in PRIMITIVES.items():
        parameters = ", ".join(f"{type} %p{number}" for number, type in enumerate(row.operands))
        body = row.template.format("%p0", "%p1", "%p2", r="%r")
        definitions.append(f"define {row.result} @{name}({parameters}) {{\n{body}\nret {row.result} %r\n}}")
    llvm.parse_assembly("\n".join(definitions)).verify()
