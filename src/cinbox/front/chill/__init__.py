"""Chill: read, resolve, infer, lower."""
