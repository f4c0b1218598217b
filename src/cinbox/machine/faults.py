"""Turns a stopped guest into an exception with its message, its place and its call stack."""

from __future__ import annotations

from types import FunctionType, TracebackType

from ..abi.dynamic import type_name
from ..abi.faults import FAULTS
from ..abi.layout import FAULT_OPERANDS, WORD, MemoryMap
from ..abi.tables import MOST_TRAP_FRAMES, NO_CALLEE, Site, Sites, SourceCall
from ..base.errors import Exited, ExitError, Frame, HeapExhaustedError, Location, RunError, StackOverflowError
from ..base.source import RUNTIME, USER, make_span
from .places import Places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..abi.tables import Stop
    from .instance import Executable, Instance


def explain(instance: Instance, stop: Stop | None, failure: BaseException | None) -> BaseException:
    table = instance.executable.sites()
    sites = [table.at(function, offset) for function, offset in stop.frames] if stop else []
    fault, constants = (sites[0].fault, sites[0].constants) if sites else ("", ())
    operands = [instance.words[FAULT_OPERANDS + n] if known is None else known for n, known in enumerate(constants)]
    if fault == "exit" and failure is None:
        if not instance.reused:
            return Exited(operands[0])
        failure = ExitError(f"The program exited with status {operands[0] & 0xFF}")
        failure.exit_code = operands[0] & 0xFF
    if isinstance(failure, RunError) and failure.location:
        return failure
    has_not_begun = bool(stop and stop.out_of_stack and sites[1:])  # The error belongs to the call of that function.
    stack, location = _stack(instance, sites, table, skipped=int(has_not_begun))
    error = _error(instance, stop, fault, operands, location) if failure is None else failure
    if isinstance(error, RunError):
        error.stack, error.location = stack, location
    return error.with_traceback(_traceback(stack, _embedders_frames(error)))


def _embedders_frames(error: BaseException) -> TracebackType | None:
    """Leaves out the frames of the crossing, unless they may show a bug in it."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return frames if frames or isinstance(error, RunError | KeyboardInterrupt) else error.__traceback__


def _guest_frame() -> Iterator[None]:
    yield


def _traceback(stack: tuple[Frame, ...], inner: TracebackType | None) -> TracebackType | None:
    """Python frames that stand for the guest's. A generator has a frame without having run."""
    for call in stack:
        if place := call.location:
            line = max(place.line, 1)
            code = _guest_frame.__code__.replace(co_name=call.function, co_filename=place.file, co_firstlineno=line)
            inner = TracebackType(inner, FunctionType(code, {})().gi_frame, -1, line)
    return inner


def _error(instance: Instance, stop: Stop | None, fault: str, operands: list[int], location: Location) -> RunError:
    if fault == "depth" or (stop and stop.out_of_stack):
        return StackOverflowError(FAULTS["depth"].message, hint="the calls nest too deeply: is the recursion endless?")
    if fault in ("", "wild"):
        return RunError(f"{FAULTS['wild'].message} (memory size 0x{instance.map.mem_size:x})")
    row = FAULTS[fault]
    template = row.if_negative if row.if_negative and operands[0] < 0 else row.message
    return row.error(fill(template, operands, f"{location.file}:{location.line}", instance.string_at), hint=row.hint)


def fill(template: str, operands: list[int], place: str = "", string_at: Callable[[int], bytes] = bytes) -> str:
    first, *fields = template.split("{")
    pieces = [first]
    for field in fields:
        inside, _, after = field.partition("}")
        value = operands[int(inside[0])] if inside != "@" else 0
        match inside[2:]:
            case "s":
                shown = string_at(value).decode(errors="replace")
            case "t":
                shown = type_name(value)
            case "u" | "x" as style:
                shown = format(value % (1 << 64), "x" if style == "x" else "d")
            case _:
                shown = place if inside == "@" else str(value)
        pieces += [shown, after]
    return "".join(pieces)


def data_does_not_fit(executable: Executable, where: MemoryMap) -> RunError:
    message = fill(FAULTS["address"].message, [0, where.mem_size, where.data_end])
    place = Places(executable.sources, executable.compiled).locate(executable.compiled.largest_datum)
    return HeapExhaustedError(message, place, "the program's data needs a larger --mem-size")


def _stack(instance: Instance, sites: list[Site], table: Sites, skipped: int) -> tuple[tuple[Frame, ...], Location]:
    """The calls outside the runtime, and the innermost place in the user's own code."""
    executable = instance.executable
    places = Places(executable.sources, executable.compiled)
    calls: list[SourceCall | None] = [call for site in sites[skipped:] for call in site.calls]
    if len(sites) >= MOST_TRAP_FRAMES and sites[-1].function:
        calls += [None, *(call for site in _only_way_in(sites[-1].function, table) for call in site.calls)]
    frames, location = [], None
    for call in calls:
        if call and call.span < 0:  # The code is on a tape.
            position = instance.checked(executable.compiled.positions[~call.span], WORD).cast("q")[0]
            call = SourceCall(call.function, make_span(position, position + 1))
        source = places.source(call.span) if call else None
        if not call:
            frames.append(Frame("", None))
        elif source and source.owner != RUNTIME and not call.function.startswith("<main"):
            frames.append(Frame(call.function, source.locate(call.span)))
            location = location or (frames[-1].location if source.owner == USER else None)
    return tuple(frames), location or Location(executable.sources.name)


def _only_way_in(function: int, table: Sites) -> list[Site]:
    """The engine reports only the innermost calls. The outermost are known as far as the entry has one path to them."""
    calls = [site for site in table if site.callee != NO_CALLEE]
    callers: dict[int, list[int]] = {}
    for site in calls:
        callers.setdefault(site.callee, []).append(site.function)
    leading = {function}
    waiting = [function]
    while waiting:
        fresh = set(callers.get(waiting.pop(), ())) - leading
        leading |= fresh
        waiting += fresh
    onward: dict[int, list[Site]] = {}
    for site in calls:
        if site.callee in leading:
            onward.setdefault(site.function, []).append(site)
    path: list[Site] = []
    current = 0
    while current != function and len(choices := onward.pop(current, [])) == 1:
        path.append(choices[0])
        current = choices[0].callee
    return path[::-1]
