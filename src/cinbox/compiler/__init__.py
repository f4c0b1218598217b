"""The pipeline from source files to a compiled program."""
