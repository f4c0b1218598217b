"""On a thread with any size of stack, code that nests deeply compiles, or is refused with an error."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cinbox

NESTED = [
    ("cin", lambda depth: f"function main() {{ print({'abs(-' * (depth // 2)}1{')' * (depth // 2)}) }}"),
    ("cin", lambda depth: f"function main() {{ {'if (rand()) {' * (depth // 2)}{'}' * (depth // 2)} }}"),
    ("chill", lambda depth: f"(print {'(- ' * depth}1{')' * depth})"),
]
USES = [cinbox.Program.run, cinbox.Program.to_cms, cinbox.Program.to_wasm, cinbox.Program.to_bin]


def outcome(language, source, use):
    try:
        use(cinbox.compile(source, language=language, cache=False, lazy=True))
    except cinbox.CompileError as error:
        return error.message
    return "compiled"


limit = sys.getrecursionlimit()
# Python 3.14 keeps 32 KiB of a stack in reserve, and then cannot import nested modules in what is left of 64.
threading.stack_size(1 << 17 if sys.version_info >= (3, 14) else 1 << 16)
with ThreadPoolExecutor(2) as pool:
    for language, nested in NESTED:
        for use in USES:
            deep, too_deep = (pool.submit(outcome, language, nested(depth), use) for depth in (900, 100_000))
            assert deep.result() == "compiled", deep.result()
            assert "deep" in too_deep.result(), too_deep.result()
assert sys.getrecursionlimit() == limit
