"""A program under the debugger, in the tests' own process."""

import io

import cinbox
from cinbox.base.options import CAPABILITIES, Options
from cinbox.compiler.debugging import compile_for_debugging
from cinbox.dap.engine import WasmtimeMachine
from cinbox.debug.debugger import Debugger
from cinbox.machine.system import Console


class Debugged(Debugger):
    def __init__(self, path, stdin=b"", args=(), **options):
        sources, content = cinbox.load(path, folders=None, lazy=True)._sources, io.BytesIO(stdin)
        self.path = str(path.resolve())
        self.output = bytearray()
        console = Console(lambda buffer, _: content.readinto(buffer), print, [each.encode() for each in args])
        self.machine = WasmtimeMachine(sources, Options(allow=CAPABILITIES, interruptible=False, **options), console)
        super().__init__(sources, *compile_for_debugging(sources), self.machine, self.output.extend)

    @property
    def frame(self):
        return next(self.stack.frames())

    def shown(self, frame=None):
        """The text of each local."""
        return {name: value.text for name, value in self.stack.locals(frame or self.frame).items()}

    def state(self):
        """All that a user could see of the innermost calls, with the addresses."""
        frames = [frame for frame, _ in zip(self.stack.frames(), range(3), strict=False)]
        scopes = [*map(self.stack.locals, frames), self.stack.globals()]
        values = [(name, each.text, getattr(each, "address", 0)) for scope in scopes for name, each in scope.items()]
        return [(frame.function, frame.place) for frame in frames], values, self.timeline.journal.output_size
