import pytest
from differential import BUNDLE, disagreements


@pytest.mark.parametrize("seed", range(0, 6 * BUNDLE, BUNDLE))
def test_levels_and_collectors_agree(seed):
    assert disagreements(seed)[0] == []
