"""Python and Node.js each embed an instance, and two channels join them over a pipe: python examples/node/main.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cinbox

HERE = Path(__file__).parent

with tempfile.TemporaryDirectory() as folder:
    module = Path(folder) / "worker.wasm"
    module.write_bytes(cinbox.load(HERE / "worker.cin").to_wasm())
    command = ["node", "--no-warnings", HERE / "host.mjs", module]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as node:
        requests, answers = cinbox.Channel.to_stream(node.stdin), cinbox.Channel.from_stream(node.stdout)
        channels = {"requests": requests, "answers": answers}
        with requests, cinbox.VM(cinbox.load(HERE / "client.cin"), channels=channels, timeout=60) as vm:
            means = [vm.call("ask", "Zürich", [1.5, 2.5, 8.0]), vm.call("ask", "北京", [-3.0] * 100_000)]
            sys.stdout.buffer.write(vm.stdout)
        print(f"means: {means}; further answers: {list(answers)}")
sys.exit(node.returncode)
