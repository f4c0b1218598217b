"""The search of a workspace for the files that import a file."""

from collections import Counter

from cinbox.editor.rename import rename
from cinbox.editor.workspace import Workspace


def test_a_rename_reads_each_file_a_few_times_however_many_there_are(tmp_path, monkeypatch):
    module = "function helper() -> int { return 1 }\n"
    (tmp_path / "module.cin").write_text(module)
    for number in range(20):
        (tmp_path / f"user{number}.cin").write_text('import "./module.cin"\nfunction main() { println(helper()) }\n')
    workspace = Workspace([str(tmp_path)])
    reads, read = Counter(), workspace.file
    monkeypatch.setattr(workspace, "file", lambda path: reads.update([path]) or read(path))
    edits = rename(workspace, workspace.open(str(tmp_path / "module.cin"), module), module.index("helper"), "aid")
    assert len(edits) == 21
    assert max(reads.values()) <= 4
