"""The web pages of `--report`.

    index.html          for the teacher: the table, the grid, the commonest failures and the similar pairs
    students/NAME.html  for one student
    similar/RANK.html   for the teacher: a pair's passages side by side

Each page is one file that loads nothing. A student's page is rendered from `Feedback` alone, and links to no other.
The templates escape every value, and no Python here writes HTML.
"""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..records import VERDICTS, Lines, Pair, Report, Results
from . import text
from .diff import diff_listings
from .failures import commonest_failures
from .feedback import NOT_RUN, Feedback, all_outcomes, feedback_for, place, verdict_name
from .folder import INDEX, SIMILAR, STUDENTS, ReportFolder
from .listing import Listing, Remark, source_listing


class _Site(NamedTuple):
    """The names of the pages."""

    students: dict[str, str]
    pairs: list[str]  # By rank.


def write_pages(path: str, results: Results) -> None:
    """Writes the pages into a folder, which need not exist. Only pages of an earlier run are replaced or removed."""
    folder = ReportFolder(path)
    students = {report.student: folder.new_name(STUDENTS, report.student) for report in results.reports}
    pairs = [folder.new_name(SIMILAR, str(rank)) for rank, _ in enumerate(results.similar or (), 1)]
    folder.write(_pages(results, _Site(students, pairs)))


def _pages(results: Results, site: _Site) -> Iterator[tuple[str, str]]:
    """The index comes last, so that its links work as soon as it is there."""
    templates = _environment()
    reports = {report.student: report for report in results.reports}
    for student, name in site.students.items():
        yield name, _student_page(templates, feedback_for(reports[student], results.tests))
    for name, pair in zip(site.pairs, results.similar or (), strict=True):
        yield name, _pair_page(templates, pair, reports[pair.first], reports[pair.second], site)
    yield INDEX, _index_page(templates, results, site)


def _environment() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.filters.update(
        counted=text.counted,
        diff_listings=diff_listings,
        duration=text.duration,
        place=place,
        points=text.points,
        verdict_name=verdict_name,
    )
    templates.globals.update(NOT_RUN=NOT_RUN, score_text=text.score_text, is_bounded=text.is_bounded)
    return templates


def _finalize(value: object) -> object:
    """Every value passes through this on its way into a page. Markup is a macro's output, which has done so."""
    return text.safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _student_page(templates: Environment, feedback: Feedback) -> str:
    report, outcomes = feedback
    tests_by_error = defaultdict(list)
    for outcome in outcomes:
        if outcome.error:
            tests_by_error[outcome.error].append(outcome.name)
    remarks = [*map(Remark, report.diagnostics), *(Remark(*each) for each in tests_by_error.items())]
    listings = [source_listing(file, remarks) for file in report.files]
    anchors = {
        remark.diagnostic: f"file-{number}-line-{line.number}"
        for number, listing in enumerate(listings, 1)
        for line in listing.lines
        for remark in line.remarks
    }
    template = templates.get_template("student.html")
    return template.render(report=report, outcomes=outcomes, listings=listings, anchors=anchors)


def _pair_page(templates: Environment, pair: Pair, first: Report, second: Report, site: _Site) -> str:
    first_files = _with_matches(first, [passage.first for passage in pair.passages])
    second_files = _with_matches(second, [passage.second for passage in pair.passages])
    passages = [(_part(first_files, one), _part(second_files, other)) for one, other in pair.passages]
    template = templates.get_template("pair.html")
    return template.render(pair=pair, passages=passages, programs=(first_files, second_files), site=site)


def _with_matches(report: Report, matches: list[Lines]) -> list[Listing]:
    listings = [source_listing(file) for file in report.files]
    for file, first, last in matches:
        lines = listings[file].lines
        lines[first - 1 : last] = [line._replace(style="match") for line in lines[first - 1 : last]]
    return listings


def _part(listings: list[Listing], part: Lines) -> Listing:
    whole = listings[part.file]
    lines = [line._replace(style="") for line in whole.lines[part.first - 1 : part.last]]
    return Listing(f"{whole.title}, lines {part.first} to {part.last}", lines, has_more=part.last > len(whole.lines))


def _index_page(templates: Environment, results: Results, site: _Site) -> str:
    reports = results.reports
    counts = Counter(report.verdict for report in reports)
    scores = [report.score for report in reports if report.verdict != "NS"]
    return templates.get_template("index.html").render(
        results=results,
        site=site,
        verdicts={verdict: counts[verdict] for verdict in VERDICTS if verdict in counts},
        handed_in=len(scores),
        mean=statistics.fmean(scores or [0]),
        median=statistics.median(scores or [0]),
        max_score=max((report.max_score for report in reports), default=0),
        grid=[(report, all_outcomes(report, results.tests)) for report in reports],
        passes=Counter(outcome.name for report in reports for outcome in report.tests if outcome.verdict == "AC"),
        failures=commonest_failures(reports),
    )
