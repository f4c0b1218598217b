"""Compile small languages to native code and run them in a sandbox.

Public names load on first use, so that a cached run imports only what it needs.
"""

from __future__ import annotations

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import memory as memory
    from .api.async_programs import acompile as acompile
    from .api.async_programs import aload as aload
    from .api.c_library import CLibrary as CLibrary
    from .api.keywords import CompileSettings as CompileSettings
    from .api.keywords import InstanceOptions as InstanceOptions
    from .api.process import Process as Process
    from .api.process import Result as Result
    from .api.program import Program as Program
    from .api.program import compile as compile
    from .api.program import disassemble as disassemble
    from .api.program import load as load
    from .api.vm import VM as VM
    from .api.vm import Function as Function
    from .base.errors import ChannelClosedError as ChannelClosedError
    from .base.errors import CompileError as CompileError
    from .base.errors import CompileWarning as CompileWarning
    from .base.errors import Error as Error
    from .base.errors import ExitError as ExitError
    from .base.errors import Frame as Frame
    from .base.errors import HeapExhaustedError as HeapExhaustedError
    from .base.errors import InstructionLimitError as InstructionLimitError
    from .base.errors import LimitError as LimitError
    from .base.errors import Location as Location
    from .base.errors import NoSuchFunctionError as NoSuchFunctionError
    from .base.errors import OutputLimitError as OutputLimitError
    from .base.errors import RunError as RunError
    from .base.errors import StackOverflowError as StackOverflowError
    from .base.errors import StateError as StateError
    from .base.errors import TimeLimitError as TimeLimitError
    from .machine.channel import Channel as Channel
    from .machine.columns.results import Column as Column
    from .machine.opaque import Handle as Handle
    from .machine.opaque import Symbol as Symbol
    from .machine.snapshot import Snapshot as Snapshot
    from .machine.system import Console as Console

_HOMES = {
    "api.async_programs": "acompile aload",
    "api.c_library": "CLibrary",
    "api.keywords": "CompileSettings InstanceOptions",
    "api.process": "Process Result",
    "api.program": "Program compile disassemble load",
    "api.vm": "VM Function",
    "machine.channel": "Channel",
    "machine.columns.results": "Column",
    "machine.opaque": "Handle Symbol",
    "machine.snapshot": "Snapshot",
    "machine.system": "Console",
    "base.errors": "Error CompileError RunError LimitError HeapExhaustedError InstructionLimitError "
    "ChannelClosedError CompileWarning ExitError Frame Location NoSuchFunctionError "
    "OutputLimitError StackOverflowError StateError TimeLimitError",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}


def _load_name(name: str) -> object:
    if name == "memory":
        return __import__("cinbox.memory", fromlist=["FastMemory"])
    if name not in _HOME_OF:
        raise AttributeError(f"module 'cinbox' has no attribute {name!r}")
    value = globals()[name] = getattr(__import__(f"cinbox.{_HOME_OF[name]}", fromlist=[name]), name)
    return value


if not TYPE_CHECKING:  # A type checker reads the imports above. With `__getattr__`, it would accept any name.
    __all__ = sorted(_HOME_OF)
    __getattr__ = _load_name


def __dir__() -> list[str]:
    return [*_HOME_OF, "__version__"]
