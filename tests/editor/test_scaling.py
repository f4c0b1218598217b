"""The editor's services do no piece of work once for every other."""

from collections import Counter

from cinbox.editor import descriptions
from cinbox.editor.completion import complete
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


def test_completion_scans_a_line_of_many_names_once(monkeypatch):
    scans, scan = [], descriptions.every_token
    monkeypatch.setattr(descriptions, "every_token", lambda source: scans.append(source.text) or scan(source))
    line = "".join(f"int g{number}; " for number in range(50)) + "// Counters."
    workspace = Workspace()
    text = workspace.open("unsaved", line + "\nfunction main() { g }")
    items = complete(workspace, text, len(text.content) - 2).items
    assert sum(item.documentation == "Counters." for item in items) == 50
    assert scans.count(line) == 1
