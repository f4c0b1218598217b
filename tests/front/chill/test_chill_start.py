"""Chill's front end imports only what it needs, and its modules form no circle."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from cinbox.front import chill


def test_it_imports_nothing_heavy():
    script = """
import sys
before = set(sys.modules)
import cinbox.front.chill.translate
print(*sys.modules.keys() - before)
"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "cinbox.front.chill.reader" in imported
    assert not {"dataclasses", "re", "typing"}.intersection(imported)


def siblings(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level == 1:
            yield from [node.module] if node.module else [alias.name for alias in node.names]


def test_its_imports_form_no_circle():
    graph = {path.stem: set(siblings(path)) for path in Path(chill.__file__).parent.glob("*.py")}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("reader") < order.index("translate")
