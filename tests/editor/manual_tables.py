"""Reads the manual's tables of builtins. Run this file to rewrite the editor's copy, `editor/manual.json`."""

import json
import re
from pathlib import Path

from cinbox.editor.manual import FILE

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("cin-builtins.md", "host.md", "embedding.md")
# By a table's first heading, the prefix of its keys.
TABLES = {
    "Builtin": "",
    "Constant": "",
    "Collection": "",
    "CIN": "",
    "Method": "array.",
    "On any collection": "collection.",
    "On a string": "string.",
    **{f"On a `{type}`": f"{type.partition('<')[0]}." for type in ("list<T>", "map<K, V>", "set<T>", "heap<T>")},
}
_FORM = re.compile(r"(?P<name>\w+)(?:<[\w, ]+>)?(?:\((?P<parameters>.*?)\))?(?: -> (?P<result>.+))?")


def rows(page):
    """Each row of each table, as its cells by their headings."""
    for table in re.findall(r"(?:^\|.*\n)+", page, re.M):
        headings, _, *body = [[cell.strip() for cell in line[1:-1].split("|")] for line in table.splitlines()]
        yield from (dict(zip(headings, cells, strict=False)) for cells in body)


def explanation(row):
    text = row.get("Does") or row.get("Meaning")
    if row.get("Fails"):
        text += f"\n\nFails: {row['Fails']}"
    if row.get("Needs", "-") != "-":
        text += f"\n\nNeeds: {row['Needs']}"
    return re.sub(r"\[(.*?)\]\(.*?\)", r"\1", text)  # A link between pages leads nowhere from an editor.


def forms(cell):
    """The builtins that a cell names. In `f_int(x)`, `_float`, the second stands for `f_float(x)`."""
    first = None
    for code in re.findall("`(.*?)`", cell):
        if code.startswith("_") and first:
            yield first | {"name": first["name"].rpartition("_")[0] + code}
        elif form := _FORM.fullmatch(code):
            first = form.groupdict()
            yield first


def entries():
    found = {}
    for row in (row for page in PAGES for row in rows((DOCS / page).read_text("utf-8"))):
        heading, cell = next(iter(row.items()))
        if heading not in TABLES or (heading == "CIN" and "channel_" not in cell):
            continue
        for form in forms(cell):
            entry = {"text": explanation(row)}
            if form["parameters"] is not None:
                entry["parameters"] = [each for each in form["parameters"].split(", ") if each]
                entry["result"] = form["result"] or ""
            known = found.setdefault(TABLES[heading] + form["name"], [])
            if all(each.get("parameters") != entry.get("parameters") for each in known):
                known.append(entry)
    return found


def current_file():
    lines = [f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in entries().items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    FILE.write_text(current_file(), "utf-8")
