"""JUnit XML, in the form of Jenkins's schema `junit-10.xsd`: a suite for each student, and a case for each test.

Students read the logs of their own CI, so this is the student's view. A wrong program is a `failure`. An `error` means
that the test could not be judged: the program does not compile, nothing was handed in, or the judge failed.
"""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..records import Outcome, Report, Results
from .feedback import NOT_RUN, Feedback, feedback_for, headline, outcome_text, report_text, verdict_name
from .text import safe


def as_junit(results: Results) -> bytes:
    """The file's content."""
    root = Element("testsuites", name="cinbox judge")
    root.extend([_suite(feedback_for(report, results.tests)) for report in results.reports])
    _add_totals(root)
    indent(root)
    content: bytes = tostring(root, "utf-8", xml_declaration=True)
    return content + b"\n"


def _suite(feedback: Feedback) -> Element:
    report, outcomes = feedback
    suite = Element("testsuite", name=safe(report.student))
    properties = SubElement(suite, "properties")
    for name in ("submission", "verdict", "score", "max_score"):
        SubElement(properties, "property", name=name, value=safe(str(getattr(report, name))))
    suite.extend([_case(report, outcome) for outcome in outcomes])
    SubElement(suite, "system-out").text = report_text(report)
    _add_totals(suite)
    suite.set("skipped", str(len(suite.findall("testcase/skipped"))))
    return suite


def _case(report: Report, outcome: Outcome) -> Element:
    case = Element("testcase", classname=safe(report.student), name=safe(outcome.name), time=f"{outcome.seconds:.3f}")
    if not report.tests and report.verdict != "AC":  # Skipping them all would leave the build green.
        message = safe(f"{verdict_name(report.verdict)}: {report.message}").removesuffix(": ")
        SubElement(case, "error", type=report.verdict, message=message)
    elif outcome.verdict == NOT_RUN:
        SubElement(case, "skipped", message=headline(outcome))
    elif outcome.verdict != "AC":
        tag = "error" if outcome.verdict == "JE" else "failure"
        SubElement(case, tag, type=outcome.verdict, message=headline(outcome)).text = outcome_text(outcome)
    return case


def _add_totals(parent: Element) -> None:
    cases = parent.findall(".//testcase")
    parent.set("tests", str(len(cases)))
    parent.set("failures", str(len(parent.findall(".//failure"))))
    parent.set("errors", str(len(parent.findall(".//error"))))
    parent.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
