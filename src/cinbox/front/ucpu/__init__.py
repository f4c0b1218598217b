"""The front end for UCPU assembly and its bytecode. `docs/assembly.md` defines the machine.

    assembler.py, expressions.py     text to `Code`, a list of instructions
    bytecode.py                      a `.bin` to `Code`, and back
    instructions.py, operands.py     the instruction table
    effects.py, system_calls.py      what each instruction does, as IR, in the terms of core.py
    stepping.py                      the compact form, which all code gets
    flow.py, regions.py              the fast form of code that may repeat, helped by values.py and variables.py

`translate.py` joins them. Code is addressed by the index of an instruction, and a program can jump to any index.
"""
