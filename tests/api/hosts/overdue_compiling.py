"""`compile_timeout` holds under gevent, and an import that it strikes is finished."""

from gevent import monkey

monkey.patch_all()

import gevent  # noqa: E402

import cinbox  # noqa: E402


def is_overdue(source, seconds):
    try:
        cinbox.compile(source, language="chill", cache=False, lazy=True, compile_timeout=seconds).run()
    except cinbox.CompileError as error:
        assert "took more than" in error.message
        return True
    return False


CHILL = "(print 1)\n" * 100_000
assert all(is_overdue(CHILL, milliseconds / 1000) for milliseconds in range(8))  # Its front end is loading.
tasks = [gevent.spawn(is_overdue, CHILL, 0.05), gevent.spawn(is_overdue, "(print 1)", 60)]
assert [task.get() for task in tasks] == [True, False]
