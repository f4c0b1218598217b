"""Imports follow the arrows of docs/architecture.md."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import cinbox

ROOT = Path(cinbox.__file__).parent
ARROWS = {
    "cli": "judge lsp dap",
    "lsp": "editor",
    "browser": "api debug editor",
    "dap": "debug api",
    "debug": "compiler",
    "editor": "compiler",
    "judge": "api editor",
    "api": "compiler machine",
    "memory": "machine",
    "compiler": "front passes wasm llvm",
    **dict.fromkeys(("front", "passes", "wasm", "llvm"), "ir"),
    "machine": "host",
    **dict.fromkeys(("ir", "host"), "abi"),
    "abi": "base",
    "base": "",
}


def below(layer):
    return {layer}.union(*map(below, ARROWS[layer].split()))


def imports(path):
    """The modules of cinbox that a file imports when it runs, as lists of names."""
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    nodes = [ast.parse(path.read_bytes())]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1:] for name in names if name.startswith("cinbox."))
        if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)


def test_imports_follow_the_arrows():
    languages = {path.parent.name for path in ROOT.glob("front/*/__init__.py")}
    wrong = []
    for path in ROOT.rglob("*.py"):
        home = path.relative_to(ROOT).with_suffix("").parts
        for target in imports(path) if not home[0].startswith("__") else ():
            is_sibling = home[0] == target[0] == "front" and target[1] in languages - {home[1]}
            if is_sibling or target[0] not in below(home[0]) | {"__version__"}:
                wrong.append(f"{'.'.join(home)} imports {'.'.join(target)}")
    assert not wrong


# Each pair is recursive by nature, and its second module is loaded only for the programs that need it.
RECURSIVE_PAIRS = {
    ("declarations", "generics"),
    ("conversions", "ordering"),
    ("lexer", "parse_interpolation"),
    ("lower", "channels"),  # The host's helpers for a channel's type must exist before linking starts.
}


def test_the_cin_front_end_has_no_other_import_circles():
    graph = {}
    for path in ROOT.glob("front/cin/*.py"):
        siblings = {target[2] for target in imports(path) if target[:2] == ["front", "cin"]}
        graph[path.stem] = {each for each in siblings if (each, path.stem) not in RECURSIVE_PAIRS}
    TopologicalSorter(graph).prepare()  # Raises CycleError.
