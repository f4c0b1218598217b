"""Grades many programs against the same tests, on the public API alone."""

from .batch import judge as judge
from .discovery import find_submissions as find_submissions
from .discovery import find_tests as find_tests
from .records import Outcome as Outcome
from .records import Report as Report
from .records import Results as Results
from .records import Rules as Rules
