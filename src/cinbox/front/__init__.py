"""Front ends: source text to IR, a folder per language."""
