"""The front end for CMS, the register language that other compilers target. `docs/cms.md` defines the language.

A file may be very long, so no tree is built: each stage reads the lines that it needs from the text.

    text.py                                   finds sections, and splits lines into words
    files.py, names.py                        the outline of each file, and the names that it sees
    functions.py, data.py, signatures.py      declarations
    bodies.py, instructions.py, operands.py   each line of a body to IR, with the help of values.py and registers.py
    routines.py, intrinsics.py                what a call can name
    streaming.py                              long code that runs once, to a tape
    exports.py                                wrappers for callers outside CMS

`translate.py` runs the stages. Throughout, a *word* is a token of a line, or else one IR register of a value.
"""
