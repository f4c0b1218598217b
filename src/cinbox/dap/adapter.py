"""Answers a client's requests, one at a time.

A request that moves the program is answered at once, and the event that ends it follows. While the program runs, its
timeline comes back between slices, and the requests that have arrived meanwhile are answered there.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count, islice
from queue import SimpleQueue
from threading import Thread

from ..api.process import Process
from ..base.errors import CompileError, Error, Frame, Location, RunError
from ..debug.debugger import Debugger
from ..debug.timeline import Outcome
from .engine import WasmtimeMachine
from .inspection import Conventions, Inspection
from .launch import Launch
from .wire import Json, RequestError, Writer, optional, required

Render = Callable[[Error], str]  # An error as the command shows it.

_THREAD = 1
_MOST_CALLS_SHOWN = 20  # In the text of an error.
_CAPABILITIES = (
    "supportsConfigurationDoneRequest",
    "supportsConditionalBreakpoints",
    "supportsStepBack",
    "supportsEvaluateForHovers",
    "supportsExceptionInfoRequest",
    "supportsDelayedStackTraceLoading",
    "supportsTerminateRequest",
)
_FORWARD = {
    "continue": Debugger.resume,
    "next": Debugger.step_over,
    "stepIn": Debugger.step_in,
    "stepOut": Debugger.step_out,
}
_BACKWARD = {"stepBack": Debugger.step_back, "reverseContinue": Debugger.reverse}
_INSPECTIONS = {
    "stackTrace": Inspection.stack_trace,
    "scopes": Inspection.scopes,
    "variables": Inspection.variables,
    "evaluate": Inspection.evaluate,
}


class Adapter:
    """One session with a client. `requests` gets them as they arrive, and None at their end."""

    def __init__(self, writer: Writer, render: Render) -> None:
        self.requests: SimpleQueue[Json | None] = SimpleQueue()
        self._writer = writer
        self._render = render
        self._conventions = Conventions({})
        self._breakpoint_ids = count(1)
        self._wanted: dict[str, dict[int, tuple[int, str]]] = {}  # For each file, each breakpoint's line and condition,
        self._ids: dict[object, int] = {}  # and the id of each that the debugger has made of them.

        self._launch: Launch | None = None
        self._debugger: Debugger | None = None
        self._machine: WasmtimeMachine | None = None
        self._process: Process | None = None  # Takes the debugger's place under `noDebug`.
        self._inspection: Inspection | None = None  # Only while the program is stopped.
        self._is_configured = self._has_started = self._is_running = self._has_ended = False
        self._wants_pause = self._is_disconnected = False

    def serve(self) -> None:
        """Answers requests until the client disconnects."""
        while not self._is_disconnected:
            self._answer(self.requests.get())
            if self._launch and self._is_configured and not (self._has_started or self._has_ended):
                self._start(self._launch)
        if self._machine:
            self._machine.close()

    def interrupt(self) -> None:
        """Makes a running program look at the requests soon. Any thread may call it."""
        if self._is_running and self._debugger:
            self._debugger.timeline.interrupt()

    def flush(self, is_last: bool = False) -> None:
        """Sends what the program has printed. Any thread may call it."""
        if self._launch and not self._has_ended:
            self._launch.flush(is_last)

    def abandon(self) -> None:
        """Makes the program give up any wait in a host call, for good. Any thread may call it."""
        if self._machine:
            self._machine.abandon()
        if self._process:
            self._process.stop_at_next_output()

    def _answer(self, request: Json | None) -> None:
        if request is None:
            self._is_disconnected = self._has_ended = True
            return
        try:
            command, arguments = required(request, "command", str), optional(request, "arguments", dict, {})
            if command in _INSPECTIONS:
                self._writer.respond(request, _INSPECTIONS[command](self._stopped()[1], arguments))
            elif command in _FORWARD or command in _BACKWARD:
                self._move(request, command)
            elif command in _HANDLERS:
                _HANDLERS[command](self, request, arguments)
            else:
                raise RequestError(f"cinbox dap has no request {command}")
        except Error as error:
            self._writer.refuse(request, error if isinstance(error, RequestError) else RequestError(error.message))

    def _stopped(self) -> tuple[Debugger, Inspection]:
        if not (self._debugger and self._inspection):
            raise RequestError("The program is not stopped", short="notStopped")
        return self._debugger, self._inspection

    # Starting and ending

    def _initialize(self, request: Json, arguments: Json) -> None:
        self._conventions = Conventions(arguments)
        self._writer.respond(request, dict.fromkeys(_CAPABILITIES, True))
        self._writer.event("initialized")

    def _launch_program(self, request: Json, arguments: Json) -> None:
        if self._launch:
            raise RequestError("A program has been launched already")
        try:
            launch = Launch(arguments, self._writer)
            if launch.is_debugged:
                self._debugger, self._machine = launch.debugger()
                self._debugger.timeline.wants_pause = self._answer_while_running
            else:
                self._process = launch.process()
        except (CompileError, RunError) as error:
            for each in error.errors if isinstance(error, CompileError) else (error,):
                self._writer.event("output", category="stderr", output=self._render(each))
            raise RequestError(str(error)) from None
        self._launch = launch
        self._conventions.real_path(launch.path)
        self._writer.respond(request)
        for path in self._wanted:
            for breakpoint in self._place_breakpoints(path):
                self._writer.event("breakpoint", reason="changed", breakpoint=breakpoint)

    def _configuration_done(self, request: Json, arguments: Json) -> None:
        self._is_configured = True
        self._writer.respond(request)

    def _start(self, launch: Launch) -> None:
        self._has_started = True
        if self._process:
            Thread(target=self._run_without_debugging, args=(self._process,), daemon=True).start()
        elif launch.stops_on_entry:
            self._run(Debugger.step_in, step_reason="entry")
        else:
            self._run(Debugger.resume)

    def _run_without_debugging(self, process: Process) -> None:
        try:
            self._end(process.execute())
        except RunError as error:
            self.flush()
            self._writer.event("output", category="stderr", output=self._render(error))
            self._end(1)
        except (KeyboardInterrupt, OSError):  # The client has ended the session.
            pass

    def _end(self, status: int | None) -> None:
        if not self._has_ended:
            self.flush(is_last=True)
            self._has_ended, self._inspection = True, None
            if status is not None:
                self._writer.event("exited", exitCode=status)
            self._writer.event("terminated")

    def _terminate(self, request: Json, arguments: Json) -> None:
        self._writer.respond(request)
        self._end(None)

    def _disconnect(self, request: Json, arguments: Json) -> None:
        self._is_disconnected = self._has_ended = True
        self._writer.respond(request)

    # Breakpoints

    def _set_breakpoints(self, request: Json, arguments: Json) -> None:
        path = self._conventions.real_path(required(required(arguments, "source", dict), "path", str))
        only_lines = [{"line": line} for line in optional(arguments, "lines", list, [])]
        shift = 1 - self._conventions.first_line
        self._wanted[path] = {
            next(self._breakpoint_ids): (required(each, "line", int) + shift, optional(each, "condition", str, ""))
            for each in optional(arguments, "breakpoints", list, only_lines)
        }
        self._writer.respond(request, {"breakpoints": self._place_breakpoints(path)})

    def _place_breakpoints(self, path: str) -> list[Json]:
        """Gives the debugger a file's breakpoints, and says what has become of each."""
        wanted = self._wanted[path]
        if not self._debugger:
            message = "The program is not being debugged" if self._launch else "The program has not been launched yet"
            reason = "failed" if self._launch else "pending"
            return [{"id": number, "verified": False, "reason": reason, "message": message} for number in wanted]
        described = []
        for number, breakpoint in zip(
            wanted, self._debugger.breakpoints.replace(path, [*wanted.values()]), strict=True
        ):
            self._ids[breakpoint] = number
            line = breakpoint.line - 1 + self._conventions.first_line
            state = {"reason": "failed", "message": breakpoint.problem} if breakpoint.problem else {}
            source = self._conventions.source(path)
            described.append(
                {"id": number, "verified": not breakpoint.problem, "source": source, "line": line, **state}
            )
        return described

    def _set_exception_breakpoints(self, request: Json, arguments: Json) -> None:
        """There are no filters: every run-time error stops the program."""
        self._writer.respond(request)

    # Running

    def _threads(self, request: Json, arguments: Json) -> None:
        self._writer.respond(request, {"threads": [{"id": _THREAD, "name": "main"}]})

    def _pause(self, request: Json, arguments: Json) -> None:
        if self._process:
            raise RequestError("The program is not being debugged")
        self._wants_pause = self._is_running
        self._writer.respond(request)

    def _move(self, request: Json, command: str) -> None:
        debugger, _ = self._stopped()
        self._writer.respond(request, {"allThreadsContinued": True} if command == "continue" else None)
        if command in _FORWARD and debugger.timeline.outcome is Outcome.FAILURE:
            self._end(1)
        else:
            self._run((_FORWARD | _BACKWARD)[command], "entry" if command == "reverseContinue" else "step")

    def _run(self, move: Callable[[Debugger], Outcome], step_reason: str = "step") -> None:
        debugger = self._debugger
        assert debugger
        self._inspection, self._is_running, self._wants_pause = None, True, False
        outcome = move(debugger)
        self._is_running = False
        self.flush()
        if self._has_ended or (self._machine and self._machine.is_abandoned):
            return
        if outcome is Outcome.END:
            self._end(debugger.timeline.status)
            return
        self._inspection = Inspection(debugger, self._conventions)
        details: Json = {"reason": "pause" if outcome is Outcome.PAUSE else step_reason}
        if outcome is Outcome.BREAKPOINT:
            details = self._breakpoint_details(debugger)
        elif failure := debugger.timeline.failure:
            details = self._failure_details(debugger, failure)
        self._writer.event("stopped", threadId=_THREAD, allThreadsStopped=True, **details)

    def _answer_while_running(self) -> bool:
        """Returns whether the program is to stop."""
        while not (self._wants_pause or self._has_ended or self.requests.empty()):
            self._answer(self.requests.get())
        return self._wants_pause or self._has_ended

    def _breakpoint_details(self, debugger: Debugger) -> Json:
        if error := debugger.breakpoints.error:
            self._writer.event("output", category="console", output=f"The breakpoint's condition failed: {error}\n")
        return {"reason": "breakpoint", "hitBreakpointIds": [self._ids[each] for each in debugger.breakpoints.hit]}

    def _failure_details(self, debugger: Debugger, failure: RunError) -> Json:
        """The engine knows only the calls that were made since the last stop, so the error gets the debugger's."""
        frames = [*islice(debugger.stack.frames(), _MOST_CALLS_SHOWN + 1)]
        calls = [Frame(each.function, each.place and Location(*each.place)) for each in frames[:_MOST_CALLS_SHOWN]]
        failure.stack = (*calls, *[Frame("", None)] * (len(frames) - len(calls)))
        self._writer.event("output", category="stderr", output=self._render(failure))
        return {"reason": "exception", "description": failure.message, "text": failure.message}

    def _exception_info(self, request: Json, arguments: Json) -> None:
        failure = self._stopped()[0].timeline.failure
        if not failure:
            raise RequestError("The program has not failed")
        body = {"exceptionId": type(failure).__name__, "description": failure.message, "breakMode": "unhandled"}
        self._writer.respond(request, body)


_HANDLERS = {
    "initialize": Adapter._initialize,
    "launch": Adapter._launch_program,
    "configurationDone": Adapter._configuration_done,
    "setBreakpoints": Adapter._set_breakpoints,
    "setExceptionBreakpoints": Adapter._set_exception_breakpoints,
    "threads": Adapter._threads,
    "pause": Adapter._pause,
    "exceptionInfo": Adapter._exception_info,
    "terminate": Adapter._terminate,
    "disconnect": Adapter._disconnect,
}
