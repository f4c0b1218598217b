"""`cinbox dap`: the Debug Adapter Protocol, as a thin layer over debug/.

wire.py reads and writes messages, adapter.py answers the requests, and server.py has the threads. launch.py compiles a
program and starts it, on the machine of engine.py. inspection.py puts frames and values in the protocol's terms.
"""
