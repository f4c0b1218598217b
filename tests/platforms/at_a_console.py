"""Runs the command as a user of Windows would, and prints its exit status and the screen as JSON.

    python at_a_console.py AWAITED TYPED ARGUMENT...

Start it with a console of its own. Once AWAITED is on the screen, it types TYPED, or presses Ctrl-C for `^C`.
"""

import ctypes
import json
import msvcrt
import signal
import struct
import subprocess
import sys
import time
from ctypes import byref, c_uint32, c_void_p

kernel32 = ctypes.WinDLL("kernel32")
KEY_EVENT, CTRL_C_EVENT = 1, 0
CELLS, SECONDS = 4000, 100


def handle(file):
    return c_void_p(msvcrt.get_osfhandle(file.fileno()))


def text_of(screen):
    cells, count = ctypes.create_unicode_buffer(CELLS + 1), c_uint32()
    kernel32.ReadConsoleOutputCharacterW(handle(screen), cells, CELLS, 0, byref(count))
    return " ".join(cells[: count.value].split())


def type_at(keyboard, text):
    for character in text:
        key = ord(character) if character == "\r" else 0
        record = struct.pack("<HxxiHHHHI", KEY_EVENT, True, 1, key, 0, ord(character), 0)
        kernel32.WriteConsoleInputW(handle(keyboard), record, 1, byref(c_uint32()))


awaited, typed, *arguments = sys.argv[1:]
signal.signal(signal.SIGINT, lambda number, frame: None)
kernel32.SetConsoleCtrlHandler(None, False)  # A process inherits whether it ignores Ctrl-C.
with open("CONIN$", "rb", buffering=0) as keyboard, open(r"\\.\CONOUT$", "wb", buffering=0) as screen:
    command = subprocess.Popen(
        [sys.executable, "-m", "cinbox", *arguments], stdin=keyboard, stdout=screen, stderr=screen
    )
    try:
        deadline = time.monotonic() + SECONDS
        while awaited not in text_of(screen) and command.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        if typed == "^C":
            kernel32.GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0)
        else:
            type_at(keyboard, typed)
        print(json.dumps([command.wait(SECONDS), text_of(screen)]))
    finally:
        command.kill()
