"""UCPU assembly and its bytecode."""
