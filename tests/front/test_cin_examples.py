from pathlib import Path

import pytest

import cinbox

EXAMPLES = Path(__file__).parents[2] / "examples"
RUNS = {
    "hello.cin": ({}, "Hello, world!\n"),
    "queens.cin": ({"args": ["6"]}, ". . . . Q .\n4 solutions\n"),
    "maze.cin": ({}, ".....#..oooooE\n37 steps\n"),
    "bank.cin": ({}, 'With 3, the mean wait is 0.8 minutes: {"Ann": 0, "Bo": 0, "Chen": 0, "Dev": 1, "Eve": 3}\n'),
    "calculator.cin": (
        {"stdin": b"2 * (3 + 4) ^ 2\n-2^2 - 7/2\n(1 2"},
        "2 * (3 + 4) ^ 2 = 98\n-2^2 - 7/2 = -7.5\n(1 2 = expected ) at column 4\n",
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_example(name):
    options, ending = RUNS[name]
    result = cinbox.load(EXAMPLES / name).run(**options)
    assert result.stdout.decode().endswith(ending) and result.exit_code == 0
