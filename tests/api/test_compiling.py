"""Compiling keeps to its time limit, and leaves the process as it found it. hosts/ has more."""

import gc
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import cinbox
from cinbox.api import interruption
from cinbox.base.stacks import can_read_other_stacks
from cinbox.compiler.interpreter_settings import compiling
from cinbox.machine.engine import Code

SMALL = 'function main() { print("hi", 1.5) }'
LARGE = {
    "cin": "function main() { int x\n" + "x += x * 3\n" * 500_000 + "}",
    "chill": "(let x 1)\n" + "(set x (+ x 1))\n" * 500_000,
    "asm": "main:\n" + " add x0, x1\n" * 900_000,
}


def compile(source, **settings):
    return cinbox.compile(source, name="slow", cache=False, **settings)


def overdue(seconds):
    return pytest.raises(cinbox.CompileError, match=f"^slow: Compiling took more than {seconds} s")


def settings():
    return sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold()


@pytest.fixture(autouse=True)
def no_thread_is_left():
    threads, (limit, _, threshold) = set(sys._current_frames()), settings()
    yield
    give_up_at = time.process_time() + 3
    while set(sys._current_frames()) - threads:
        assert time.process_time() < give_up_at
        time.sleep(0.005)
    sys.setrecursionlimit(limit)
    gc.set_threshold(*threshold)
    gc.enable()


@pytest.mark.parametrize("language", LARGE)
def test_the_front_end_is_stopped(language):
    with overdue(0.05):
        compile(LARGE[language], language=language, compile_timeout=0.05)


@pytest.mark.parametrize(
    "use",
    [cinbox.VM, *(getattr(cinbox.Program, name) for name in ("run", "check", "to_cms", "to_wasm", "to_bin"))],
    ids=lambda use: use.__name__,
)
def test_the_limit_covers_later_work_of_a_pickled_program_on_any_thread(use):
    program = pickle.loads(pickle.dumps(compile(LARGE["cin"], lazy=True, compile_timeout=0.02)))
    with ThreadPoolExecutor() as pool, overdue(0.02):
        pool.submit(use, program).result()


def test_the_caller_does_not_wait_for_the_engine(monkeypatch):
    may_end, generate = threading.Event(), Code.generate
    monkeypatch.setattr(Code, "generate", lambda *arguments: may_end.wait(60) and generate(*arguments))
    program = compile("function main() -> int { return 7 }", compile_timeout=1)
    with overdue(1):
        program.run()
    may_end.set()
    assert program.run().exit_code == 7


def test_compiling_works_wherever_the_last_one_was_stopped():
    before = settings()
    for tenths_of_a_millisecond in range(0, 300, 10):
        try:
            compile(SMALL, compile_timeout=tenths_of_a_millisecond / 10_000).run()
        except cinbox.CompileError as error:
            assert "took more than" in error.message
    assert compile(SMALL, compile_timeout=60).run().stdout == b"hi1.5"
    assert settings() == before


def test_an_error_within_the_limit_is_the_programs_own():
    with pytest.raises(cinbox.CompileError, match="^slow:1:9"):
        compile("int x = y", compile_timeout=60)


@pytest.mark.parametrize(("seconds", "error"), [(-1, ValueError), (float("nan"), ValueError), ("1", TypeError)])
def test_a_wrong_limit_is_refused(seconds, error):
    with pytest.raises(error, match="compile_timeout"):
        compile(SMALL, compile_timeout=seconds)


def test_the_settings_come_back_after_threads_and_failures():
    before = settings()
    sources = [f"int x = {'(' * 900}1{')' * 900}", "int x = " + "(" * 5000, SMALL] * 4
    with ThreadPoolExecutor(4) as pool:
        errors = [type(task.exception()) for task in [pool.submit(compile, source) for source in sources]]
    assert errors == [type(None), cinbox.CompileError, type(None)] * 4
    assert settings() == before


def test_what_the_application_sets_meanwhile_stands():
    def change(phase):
        if phase == "parse":
            sys.setrecursionlimit(3456)
            gc.set_threshold(123, 4, 5)
            gc.disable()

    compile(SMALL).prepare(change)
    assert settings() == (3456, False, (123, 4, 5))


@pytest.mark.skipif(not can_read_other_stacks(), reason="the depth of another thread is unknown without the GIL")
def test_the_limit_is_not_lowered_under_a_thread_that_has_passed_it():
    limit, is_deep, may_return = sys.getrecursionlimit(), threading.Event(), threading.Event()

    def descend(levels):
        if levels:
            return descend(levels - 1)
        is_deep.set()
        may_return.wait()
        return repr([["returned"]])

    with ThreadPoolExecutor() as pool:
        with compiling():
            task = pool.submit(descend, limit + 500)
            is_deep.wait()
        may_return.set()
        assert "returned" in task.result()
    compile(SMALL)
    assert sys.getrecursionlimit() == limit


def test_a_finaliser_that_runs_on_the_compilers_thread_is_not_interrupted():
    def frame_of(name):
        scope = {"__name__": "cinbox.api.sandbox", "sys": sys}
        exec(f"def {name}(): return sys._getframe()", scope)
        return scope[name]()

    assert interruption._may_interrupt(frame_of("work")) and not interruption._may_interrupt(frame_of("__del__"))
