"""The requests that the page makes of Python, each a method's name and an object of JSON.

playground/src/protocol.ts gives the types of the requests and their answers. A program's errors are part of an answer,
so an exception that leaves `answer` is a bug of cinbox.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..abi.compiled import language_of
from ..api.program import Program, compile
from ..base.errors import CompileError, Error, Location, RunError, TimeLimitError
from ..base.options import Options, checked_options
from ..base.source import encode
from .engine import Worker
from .folder import Folder
from .instance import Stopped
from .listing import describe_code
from .regions import describe_memory
from .replay import Replay, WantsInput
from .running import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .services import Services
    from .stepping import Recording

Json = dict[str, Any]

_MOST_OUTPUT_BYTES = 1 << 24
_INSTEAD_OF_OPTIONS = {
    "--allow": "a program in the playground cannot reach anything outside it",
    "--mem-size": "the Memory view sets the size of the memory",
}


class Playground:
    """It keeps the latest run and the latest recording, for the requests that follow them."""

    def __init__(self, worker: Worker, folder: str) -> None:
        """`folder` is an empty one, for the files that a program may import."""
        self._worker = worker
        self._folder = Folder(folder)
        self._run: Run | None = None
        self._recording: Recording | None = None
        self._methods: dict[str, Callable[[Json], object]] = {
            "run": self._start_run,
            "resume": self._resume_run,
            "memory": self._memory,
            "record": self._start_recording,
            "resumeRecording": self._resume_recording,
            "seek": self._seek,
            "move": self._move,
            "code": self._code,
            "diagnostics": lambda request: self._services.diagnostics(request),
            "hover": lambda request: self._services.hover(request),
            "complete": lambda request: self._services.complete(request),
            "format": lambda request: self._services.format(request),
        }

    def answer(self, method: str, request: str) -> str:
        """Does what a request asks. It and the result are JSON."""
        asked = json.loads(request)
        if "source" in asked:
            self._folder.hold(asked.get("files", {}))
        return json.dumps(self._methods[method](asked))

    @cached_property
    def _services(self) -> Services:
        from .services import Services  # The first run does not wait for them.

        return Services(self._folder.path)

    def _start_run(self, request: Json) -> Json:
        if self._run:
            self._run.close()
            self._run = None
        replay = self._new_replay(request, self._worker.print)
        try:
            self._run = Run(self._worker, self._program(request), _options(request, replay), replay)
        except Error as error:
            return _failure(error)
        return self._resume_run(request)

    def _resume_run(self, request: Json) -> Json:
        assert self._run
        _give_input(self._run.replay, request)
        try:
            return {"kind": "exit", "status": self._run.attempt()}
        except Error as error:
            return _failure(error)

    def _memory(self, request: Json) -> Json | None:
        return describe_memory(self._run.instance) if self._run and self._run.instance else None

    def _start_recording(self, request: Json) -> Json:
        from .stepping import Recording  # The first run does not wait for it.

        if self._recording:
            self._recording.close()
            self._recording = None
        replay = self._new_replay(request, lambda data, is_error: None)  # A recording keeps its own output.
        try:
            self._recording = Recording(self._worker, self._program(request), _options(request, replay), replay)
        except Error as error:
            return {"isRecorded": False, "ending": _failure(error)}
        return self._resume_recording(request)

    def _resume_recording(self, request: Json) -> Json:
        recording = self._recording
        assert recording
        _give_input(recording.replay, request)
        try:
            recording.record()
        except Error as error:
            return {"isRecorded": False, "ending": _failure(error)}
        if recording.failure:
            ending = _failure(recording.failure)
        else:
            ending = {"kind": "exit", "status": recording.status} if recording.is_complete else {"kind": "cut"}
        return {"isRecorded": True, "ending": ending}

    def _seek(self, request: Json) -> Json:
        assert self._recording
        self._recording.seek(request["position"])
        return self._recording.describe(request["unfolded"])

    def _move(self, request: Json) -> Json:
        assert self._recording
        self._recording.move(request["how"], request["breakpoints"])
        return self._recording.describe(request["unfolded"])

    def _code(self, request: Json) -> Json:
        try:
            return {"blocks": describe_code(self._program(request)), "problems": []}
        except CompileError as error:
            return {"blocks": [], "problems": [_problem(each) for each in error.errors]}

    def _program(self, request: Json) -> Program:
        """`settings` are those of `cinbox.compile`."""
        name, folders = request["name"], [self._folder.path]
        settings = request.get("settings", {}) | {"cache": False, "lazy": True}
        program = compile(request["source"], language=language_of(name), name=name, folders=folders, **settings)
        program._sources.packages = ()  # As for a file on a disk, a bare name means the library.
        return program

    @staticmethod
    def _new_replay(request: Json, show: Callable[[bytes, bool], None]) -> Replay:
        arguments = [encode(word) for word in request.get("args", ())]
        return Replay(show, arguments, request.get("options", {}).get("seed"))


def _options(request: Json, replay: Replay) -> Options:
    """`options` are those of `Program.run`. No capability is ever granted."""
    given = {"max_output": _MOST_OUTPUT_BYTES} | request.get("options", {})
    return checked_options(given | {"seed": replay.seed, "allow": ()})


def _give_input(replay: Replay, request: Json) -> None:
    replay.input += encode(request["input"])
    replay.has_all_input = request["isLastInput"]


def _failure(error: Error) -> Json:
    if isinstance(error, CompileError):
        return {"kind": "invalid", "problems": [_problem(each) for each in error.errors]}
    kinds: dict[type, str] = {WantsInput: "input", Stopped: "stopped", TimeLimitError: "timeout"}
    return {"kind": kinds.get(type(error), "error"), "problems": [_problem(error)]}


def _problem(error: Error) -> Json:
    place = error.location or Location("")
    stack = error.stack if isinstance(error, RunError) else ()
    return _place(place) | {
        "message": error.message,
        "hint": _hint(error),
        "excerpt": place.text,
        "stack": [{"function": call.function} | _place(call.location or Location("")) for call in stack],
    }


def _hint(error: Error) -> str | None:
    """Where an error advises an option of the command, this says what the page has instead."""
    advice = f"{error.message} {error.hint}" if isinstance(error, RunError) else ""
    return next((hint for option, hint in _INSTEAD_OF_OPTIONS.items() if option in advice), error.hint)


def _place(place: Location) -> Json:
    return {"file": place.file, "line": place.line}
