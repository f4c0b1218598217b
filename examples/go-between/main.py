"""Python, Node.js and a JVM each embed an instance, and channels join them in a ring.

    Python (ask.cin) → Node.js (measure.cin) → the JVM (report.cin) → Python

Run it with `python examples/go-between/main.py`. It needs `node`, `java` 22 or later, `cc`, and cinbox[native].
"""

import sys
import tempfile
from pathlib import Path
from subprocess import PIPE, Popen

import cinbox

HERE = Path(__file__).parent
SERIES = {"Zürich": [1.5, 2.5, 8.0], "北京": [-3.0] * 99_998 + [-13.0, 7.0]}

with tempfile.TemporaryDirectory() as folder:
    module = Path(folder) / "measure.wasm"
    module.write_bytes(cinbox.load(HERE / "measure.cin").to_wasm())
    cinbox.load(HERE / "report.cin").to_library().write(folder)

    node_command = ["node", "--no-warnings", HERE / "host.mjs", module]
    java_command = ["java", "--enable-native-access=ALL-UNNAMED", HERE / "Host.java", folder, "report"]
    with (
        Popen(node_command, stdin=PIPE, stdout=PIPE, bufsize=0) as node,
        Popen(java_command, stdin=node.stdout, stdout=PIPE, bufsize=0) as java,
    ):
        node.stdout.close()  # It is the JVM's now.
        channels = {"out": cinbox.Channel.to_stream(node.stdin), "in": cinbox.Channel.from_stream(java.stdout)}
        with channels["out"], cinbox.VM(cinbox.load(HERE / "ask.cin"), channels=channels, timeout=120) as vm:
            means = [vm.call("ask", name, readings) for name, readings in SERIES.items()]
            sys.stdout.buffer.write(vm.stdout)
        print(f"means: {means}; further reports: {list(channels['in'])}")
sys.exit(node.returncode or java.returncode)
