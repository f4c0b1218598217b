"""Each case, in whichever language, runs the same after `--emit cms`."""

import pytest
from conformance import CASES

LISTING = "listing.cms"


@pytest.mark.parametrize("case", CASES, ids=str)
def test_listing_runs_the_same(case, quick_command, tmp_path):
    case.copy_to(tmp_path)
    emitted = case.run(quick_command, "--emit", "cms", "-o", LISTING)
    # A program that does not compile fails in the same way when it is printed.
    done = emitted
    if (tmp_path / LISTING).exists():
        done = case.run(quick_command, program=LISTING)
        done.stderr = emitted.stderr + done.stderr  # The warnings come with the listing.
    case.check(done)
