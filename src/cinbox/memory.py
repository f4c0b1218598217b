"""Sparse memory with protection, by itself or as `vm.memory`."""

from .base.errors import MemoryAccessError
from .machine.fast_memory import FastMemory

__all__ = ["FastMemory", "MemoryAccessError"]
