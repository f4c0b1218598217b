"""Transformations of the IR, a file each."""
