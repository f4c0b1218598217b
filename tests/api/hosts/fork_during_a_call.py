"""In a forked child, a VM that another thread was using refuses calls, and can be closed."""

import os
import signal
import threading

import cinbox

program = cinbox.compile("extern function wait() function work() { wait() } function one() -> int { return 1 }")
started, may_end = threading.Event(), threading.Event()
vm = cinbox.VM(program, host={"wait": lambda: started.set() or may_end.wait()})
worker = threading.Thread(target=vm.call, args=["work"])
worker.start()
started.wait()
if not os.fork():
    signal.alarm(60)
    try:
        vm.call("one")
    except cinbox.RunError as error:
        assert "forked" in error.message
        vm.close()
        os._exit(6 + cinbox.VM(program, host={"wait": int}).call("one"))
    os._exit(1)
may_end.set()
worker.join()
assert (os.waitstatus_to_exitcode(os.wait()[1]), vm.call("one")) == (7, 1)
