"""The front end for CIN. `analysis.py` runs the stages up to the typed tree, and `translate.py` the last:

    text → tokens          lexer, strays
    tokens → syntax tree   parse, parse_expressions, guesses, imports, bundled, recovery
    top-level names        declarations, constants, initialisers, generics
    bodies → typed tree    check, check_expressions, calls, closures, conversions, builtins, channels, escapes, effects
    warnings               warner, paths, mistakes
    for editors            index, extents, tolerant, salvage, open_generics
    typed tree → IR        lower, lower_expressions, lower_closures, lower_memory

They share the data of `syntax`, `symbols`, `types` and `typed`, and the hints of `habits`.

Importing a module costs as much as checking five lines, so what many programs do without is imported where it is used.
"""
