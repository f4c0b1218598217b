"""The compiler's driver: it runs a front end, the passes and a back end.

    Sources ─ translation.py → Translation ─ pipeline.py, on a Build → Linked ─ wasm/ or llvm/ → code

hosted.py drives that for programs that Python runs, and standalone.py for those that run without it. listing.py and
portable.py stop after the front end. archiver.py precompiles the runtime and the library, and archives.py finds them.
"""
