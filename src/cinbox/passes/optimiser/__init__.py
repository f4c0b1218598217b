"""The optimiser's passes. They work on SSA form; `passes/optimise.py` decides which run, and on which functions."""
