"""Marks that skip a test where the platform lacks what it needs."""

import ctypes
import os
import sys

import pytest

from cinbox.machine.native import MISSING, OBSTACLE

IS_WINE = sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
native_code = pytest.mark.skipif(bool(OBSTACLE), reason=str(OBSTACLE))
executables = pytest.mark.skipif(bool(MISSING), reason=f"needs {MISSING}")
