"""The WebAssembly back end. It selects instructions and writes the binary format; the passes have done the rest.

module.py assembles a module from the bodies that function.py encodes. wasi.py and shared.py are its variants.
long_loops.py, save_numbers.py and save_registers.py are passes over the IR that steer wasmtime's register allocator.
"""
