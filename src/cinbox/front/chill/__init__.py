"""Chill's front end. Chill is dynamically typed, but most of its values compile to plain registers.

    reader.py                            text to forms
    files.py, declarations.py            the files and modules, and the names that each scope declares
    resolve.py, calls.py, variables.py   forms to the small tree of tree.py; dropped.py finds forms without a use
    infer.py                             the kinds (kinds.py) that each node may yield, over the whole program
    sites.py                             what inference knows of the contents of lists and maps
    lower.py, dispatch.py, values.py     the tree to IR

program.py runs these stages, for a file (translate.py) or for the REPL (session.py). The built-ins are tables of cases
(cases.py) that inference and lowering share: numbers.py, containers.py and builtins.py.

Only what depends on the program is built here. The general form of each built-in is in guest/runtime/chill/.
"""
