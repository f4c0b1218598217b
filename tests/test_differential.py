import pytest
from differential import BUNDLE, KINDS, disagreements


@pytest.mark.usefixtures("short_loops_are_optimised")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(0, 3 * BUNDLE, BUNDLE))
def test_levels_and_collectors_agree(seed, kind):
    assert disagreements(seed, kind)[0] == []
