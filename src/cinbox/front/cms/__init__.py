"""CMS, the register language that other compilers target. It is read a line at a time, and no tree is built."""
