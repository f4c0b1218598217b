"""Hooks that let PyInstaller freeze a program that uses cinbox. It finds them by the `pyinstaller40` entry point."""

import os


def get_hook_dirs() -> list[str]:
    """The folders that hold hooks."""
    return [os.path.dirname(__file__)]
