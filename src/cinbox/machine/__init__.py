"""Runs compiled programs: the only code that touches an engine."""
