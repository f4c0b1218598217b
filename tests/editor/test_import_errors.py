"""Where the error of an imported file shows."""

import pytest

from cinbox.editor.diagnostics import diagnostics
from cinbox.editor.workspace import Workspace

WRONG_CIN, WRONG_CHILL = "function f() { missing() }", "(defunc f [] (missing"


@pytest.mark.parametrize(
    ("main", "files", "lines"),
    [
        (
            "main.cin",
            {"map.cin": WRONG_CIN, "a_map.cin": ""},
            ["// It imports a map.", 'import "./a_map.cin"', 'import "./map.cin"'],
        ),
        (
            "main.chl",
            {"Side.chl": WRONG_CHILL, "Sides.chl": ""},
            ["; We import Side.", "(import Sides)", "(import Side)"],
        ),
    ],
)
def test_it_shows_at_the_line_that_imports_the_file(tmp_path, main, files, lines):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    workspace = Workspace()
    found = diagnostics(workspace, workspace.open(str(tmp_path / main), "\n".join(lines)))
    assert [each.place.content for each in found] == lines[-1:]
