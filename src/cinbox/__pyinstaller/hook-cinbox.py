"""Tells PyInstaller what cinbox needs that no `import` statement shows."""

import os

from PyInstaller import isolated
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules


def precompiled_runtime(scratch: str) -> tuple[str, str]:
    """The folder of the archives, and its place in the frozen program. A checkout has none, and builds it now."""
    import os  # PyInstaller runs this function alone, in another process.

    from cinbox.compiler.archiver import write_archives
    from cinbox.compiler.archives import IN_WHEEL
    from cinbox.front.unit import GUEST

    folder = os.path.join(GUEST, IN_WHEEL)
    if not os.path.isdir(folder):
        folder = scratch
        write_archives(folder)
    return folder, f"cinbox/guest/{IN_WHEEL}"


# Public names, front ends and host builtins are imported by name. The engine is found through its package.
hiddenimports = [*collect_submodules("cinbox", lambda name: "__" not in name), "wasmtime"]
hiddenimports += collect_submodules("nanoarrow")  # Its compiled modules import each other.
binaries = collect_dynamic_libs("wasmtime", search_patterns=["*wasmtime.so", "*wasmtime.dylib", "*wasmtime.dll"])
datas = collect_data_files("cinbox", excludes=["__pyinstaller", "**/__pycache__", "**/*.archive"])
datas.append(isolated.call(precompiled_runtime, os.path.join(CONF["workpath"], "cinbox-precompiled")))
