"""Puts the precompiled runtime and library in the wheel. A checkout builds them for itself, when they are needed."""

import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Precompile(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            return
        sys.path.insert(0, str(Path(self.root, "src")))
        from cinbox.compiler.archiver import write_archives
        from cinbox.compiler.archives import IN_WHEEL

        self.scratch = tempfile.TemporaryDirectory()
        write_archives(self.scratch.name)
        for path in Path(self.scratch.name).iterdir():
            build_data["force_include"][str(path)] = f"cinbox/guest/{IN_WHEEL}/{path.name}"
