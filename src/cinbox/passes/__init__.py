"""The passes over the IR, one in each file. compiler/pipeline.py gives their order for each target.

A pass changes functions in place. Only the optimiser sees SSA form: for the others, a register may be written twice.
"""
