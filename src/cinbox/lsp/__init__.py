"""The Language Server Protocol, on pygls. It only translates: all knowledge of the languages is in `editor/`."""
