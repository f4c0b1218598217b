"""Grades many programs against the same tests.

`find_submissions` gives each student one submission, `load_problem` reads the tests and their rules, and `judge` runs
them in worker processes. records.py describes what passes between these, and the results.
"""

from .batch import judge as judge
from .problems import find_tests as find_tests
from .problems import load_problem as load_problem
from .records import Outcome as Outcome
from .records import Report as Report
from .records import Results as Results
from .records import Rules as Rules
from .roster import add_absent as add_absent
from .submissions import find_submissions as find_submissions
