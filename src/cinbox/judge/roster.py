"""Reads the list of a class, and adds a row for each student on it who has handed nothing in.

Each system spells a student in its own way: `Ann Lee`, `leeann`, `alee` or a number. So every cell that could name a
student is tried, and first and last names in either order.
"""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from ..base.errors import Error, Location
from .folders import DiskNode, OnNote, listed, read_text
from .records import Project, Submission

# The columns that name a student, by their headings without spaces or accents. An absent student goes by the first.
_HEADINGS = {
    "name": r"(student|full|display|sortable)?(name|nom|nombre|naam)|students?|participant|vollstandigername",
    "first": r"(first|given|fore)names?|first|vorname|prenom|voornaam",
    "last": r"(last|family|sur)name|last|nachname|nomdefamille|apellidos?|achternaam",
    "login": r"(github|sis)?(user(name)?|login(id)?)|github|netid|benutzername|anmeldename",
    "email": r"(student)?(email|mail)(address|adresse)?",
    "number": r"(student|user|sisuser|roster)?(id|identifier|idnumber)|student(number|no)|matrikelnummer",
}
_ID_KINDS = ("login", "number", "email")
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20
_NOT_STUDENTS = ("pointspossible", "total", "studenttest")  # Rows that a gradebook adds.

Spellings = dict[str, str]  # The ways to name one student, by their kind.


class _Row(NamedTuple):
    spellings: Spellings
    ids: tuple[tuple[str, str], ...] = ()  # As in `Submission`.


def add_absent(
    submissions: Sequence[Submission], roster: str | Path, on_note: OnNote | None = None
) -> list[Submission]:
    """The submissions, and then an empty one for each student in the CSV file who has none.

    Each has the `ids` of its row, unless it is in doubt which row that is.
    """
    table = _read(DiskNode(roster), submissions)
    rows = [row.spellings for row in table]
    matched = _match(rows, submissions)
    if not matched and on_note:
        on_note(f"no student in {roster} has a submission: does it spell them as the submissions do?")
    kinds = Counter(
        kind
        for row, submission in matched.items()
        for kind, spelling in rows[row].items()
        if spelling == submissions[submission].student
    )
    row_of = {submission: row for row, submission in matched.items()}
    certain = _certain_matches(rows, submissions)
    result = []
    for number, each in enumerate(submissions):
        if number not in row_of:
            each = each._replace(notes=(*each.notes, "The student is not on the roster"))
        elif (row_of[number], number) in certain:
            each = each._replace(ids=table[row_of[number]].ids)
        elif table[row_of[number]].ids:  # A guess could give the grade to a namesake.
            each = each._replace(notes=(*each.notes, "It is unclear which row of the roster is this student's"))
        result.append(each)
    taken = {each.student for each in submissions}
    for number, row in enumerate(rows):
        if number not in matched:
            name = _absent_name(row, kinds, taken)
            taken.add(name)
            result.append(Submission("", "", name, Project("", {}), ids=table[number].ids))
    return result


def _absent_name(row: Spellings, kinds: Counter[str], taken: set[str]) -> str:
    """As the system spells those who are present, if the roster has that spelling."""
    name = row[max(row, key=lambda kind: kinds[kind])]
    details = [detail for kind, detail in row.items() if kind.startswith(_ID_KINDS)]
    candidates = chain([name], (f"{name} ({detail})" for detail in chain(details, count(2))))
    return next(candidate for candidate in candidates if candidate not in taken)


def _letters(text: str) -> str:
    """Without case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _exactly(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _match(rows: list[Spellings], submissions: Sequence[Submission]) -> dict[int, int]:
    """The number of each row's submission. What fits only one row goes first, so that namesakes get their own.

    Names go before numbers, since a system's number for one student may be the roster's for another.
    """
    matched: dict[int, int] = {}
    for names_of, is_strict in ((_names, True), (_all_names, True), (_all_names, False)):
        for simplify in (_exactly, _letters):
            rows_by_key = _by_key((row.values() for row in rows), simplify)
            done = set(matched.values())
            for number, submission in enumerate(submissions):
                for name in [] if number in done else names_of(submission):
                    free = [row for row in rows_by_key.get(simplify(name), ()) if row not in matched]
                    if len(free) == 1 or (free and not is_strict):
                        matched[min(free)] = number
                        break
    return matched


def _certain_matches(rows: list[Spellings], submissions: Sequence[Submission]) -> set[tuple[int, int]]:
    """Each row and submission that share a spelling which no other has."""
    certain = set()
    for simplify in (_exactly, _letters):
        rows_by_key = _by_key((row.values() for row in rows), simplify)
        for key, owners in _by_key(map(_all_names, submissions), simplify).items():
            if len(owners) == 1 and len(rows_by_key.get(key, ())) == 1:
                certain.add((min(rows_by_key[key]), min(owners)))
    return certain


def _names(submission: Submission) -> list[str]:
    return [name for name in (submission.student, *submission.aliases) if not name.isdigit()]


def _all_names(submission: Submission) -> list[str]:
    return [submission.student, *_other_orders(submission.student), *submission.aliases]


def _by_key(students: Iterable[Iterable[str]], simplify: Callable[[str], str]) -> dict[str, set[int]]:
    """The numbers of the students who have each spelling, once it is simplified."""
    numbers: dict[str, set[int]] = {}
    for number, spellings in enumerate(students):
        for key in filter(None, map(simplify, spellings)):
            numbers.setdefault(key, set()).add(number)
    return numbers


def _read(file: DiskNode, submissions: Sequence[Submission]) -> list[_Row]:
    text = re.sub(r'\A"?sep=."?', "", read_text(file))
    try:
        table = max((_table(text, delimiter) for delimiter in _DELIMITERS), key=_likelihood)
    except csv.Error as error:
        raise Error(f"This is not a CSV file: {error}", Location(file.path)) from None
    if not table:
        raise Error("The roster is empty", Location(file.path))
    header = _header(table)
    if header is None:
        rows = [_Row(_without_header(row)) for row in table]
        is_data = (
            len(table[0]) == 1 or re.search(r"[0-9@]", "".join(table[0])) or _match([rows[0].spellings], submissions)
        )
        if not is_data:
            message = f"No column is known to name the students: {listed(table[0])}"
            raise Error(message, Location(file.path, 1), "start with a row of headings, one of which is `student`")
    else:
        headings = table[header]
        rows = [_Row(_spellings(row, headings), _ids(row, headings)) for row in table[header + 1 :] if row != headings]
        if not rows:
            raise Error("The roster has headings, but no students", Location(file.path))
    unique = {tuple(row.spellings.items()): row for row in rows if row.spellings}
    return [row for row in unique.values() if _letters(next(iter(row.spellings.values()))) not in _NOT_STUDENTS]


def _table(text: str, delimiter: str) -> list[list[str]]:
    """The rows that are neither rulings, empty nor comments, with single spaces in their cells."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [[" ".join(cell.split()) for cell in row] for row in reader]
    return [row for row in rows if _letters("".join(row)) and not row[0].startswith("# ")]


@lru_cache
def _kind(heading: str) -> str | None:
    return next((kind for kind, pattern in _HEADINGS.items() if re.fullmatch(pattern, _letters(heading))), None)


def _known_headings(row: list[str]) -> int:
    return sum(_kind(cell) is not None for cell in row)


def _header(table: list[list[str]]) -> int | None:
    """The number of the row of headings, which may follow a title."""
    known = [_known_headings(row) for row in table[:_MOST_TITLE_ROWS]]
    return known.index(max(known)) if any(known) else None


def _likelihood(table: list[list[str]]) -> tuple[int, int, int]:
    """How well a delimiter has split the text: into known headings, and into rows as wide as the first."""
    header = _header(table)
    if header is None:
        return 0, sum(len(row) == len(table[0]) > 1 for row in table), 0
    headings = table[header]
    return _known_headings(headings), sum(len(row) == len(headings) for row in table[header:]), len(headings)


def _without_header(row: list[str]) -> Spellings:
    spellings = {f"column {number}": cell for number, cell in enumerate(row) if cell}
    return _with_variants(spellings | {"both": " ".join(row[:2]), "both reversed": " ".join(row[1::-1])})


def _ids(row: list[str], headings: list[str]) -> tuple[tuple[str, str], ...]:
    return tuple((heading, cell) for heading, cell in zip(headings, row, strict=False) if _kind(heading) in _ID_KINDS)


def _spellings(row: list[str], headings: list[str]) -> Spellings:
    cells = [(_kind(heading), cell) for heading, cell in zip(headings, row, strict=False) if _letters(cell)]
    by_kind = dict(reversed(cells))
    spellings = {}
    first, last = by_kind.get("first"), by_kind.get("last") or by_kind.get("name")
    if first and last and first not in last:
        spellings = {"first last": f"{first} {last}", "last first": f"{last} {first}"}
    for kind in _HEADINGS:
        is_half = kind in ("first", "last") and first and last
        if not is_half:
            values = [cell for each, cell in cells if each == kind]
            spellings |= {f"{kind} {number}": value for number, value in enumerate(values)}
    return _with_variants(spellings)


def _with_variants(spellings: Spellings) -> Spellings:
    """Adds the other order of a name, the user of an address, and the number in Moodle's `Participant 123`."""
    variants = dict(spellings)
    for kind, spelling in spellings.items():
        if "@" in spelling:
            variants[f"{kind} user"] = spelling.partition("@")[0]
        elif match := re.fullmatch(r"(?P<last>[^,]+), ?(?P<first>.+)", spelling):
            variants[f"{kind} reversed"] = f"{match['first']} {match['last']}"
        elif match := re.fullmatch(r"\D+ (?P<number>\d+)", spelling):
            variants[f"{kind} number"] = match["number"]
        else:
            variants |= {f"{kind} order {number}": name for number, name in enumerate(_other_orders(spelling))}
    return variants


def _other_orders(name: str) -> list[str]:
    """The name with its last words first. Nothing shows where a surname such as `van der Berg` starts."""
    words = name.split()
    return [" ".join(words[start:] + words[:start]) for start in reversed(range(1, len(words)))]
