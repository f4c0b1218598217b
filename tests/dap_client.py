"""A client of `cinbox dap`, for the tests and the benchmark. It waits for each answer."""

import json
import subprocess
import sys
from itertools import count


class Client:
    def __init__(self, **initialize):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([sys.executable, "-m", "cinbox", "dap"], stdin=pipe, stdout=pipe, stderr=pipe)
        self.messages = []  # All that the adapter has sent.
        self._unseen_events = []
        self._numbers = count(1)
        self.capabilities = self.ask("initialize", adapterID="cinbox", **initialize)
        self.event("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        if raised[0]:
            self.process.kill()
        _, errors = self.process.communicate(timeout=60)
        assert not errors, errors.decode()

    def _receive(self):
        header = self.process.stdout.readline()
        assert header.startswith(b"Content-Length: "), self.process.stderr.read().decode()
        assert self.process.stdout.readline() == b"\r\n"
        message = json.loads(self.process.stdout.read(int(header.split()[1])))
        self.messages.append(message)
        assert message["seq"] == len(self.messages)
        if message["type"] == "event":
            self._unseen_events.append(message)
        return message

    def request(self, command, **arguments):
        """The whole response."""
        number = next(self._numbers)
        content = json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(content), content))
        self.process.stdin.flush()
        while (message := self._receive())["type"] != "response":
            pass
        assert (message["request_seq"], message["command"]) == (number, command)
        return message

    def ask(self, command, **arguments):
        """The body of a response that must be a success."""
        response = self.request(command, **arguments)
        assert response["success"], response
        return response["body"]

    def event(self, *names):
        """The next event with one of these names. Those before it are skipped."""
        while True:
            while not self._unseen_events:
                self._receive()
            event = self._unseen_events.pop(0)
            if event["event"] in names:
                return event["body"]

    def output(self, category="stdout"):
        """All that has been printed so far."""
        bodies = [message["body"] for message in self.messages if message.get("event") == "output"]
        return "".join(body["output"] for body in bodies if body["category"] == category)

    def set_breakpoints(self, path, *wanted):
        """Each is a line, or a line and a condition."""
        pairs = [each if isinstance(each, tuple) else (each, None) for each in wanted]
        breakpoints = [{"line": line} | ({"condition": condition} if condition else {}) for line, condition in pairs]
        return self.ask("setBreakpoints", source={"path": str(path)}, breakpoints=breakpoints)["breakpoints"]

    def start(self, path, *breakpoints, **launch):
        """Launches a program, and returns its first stop or its exit."""
        self.ask("launch", program=str(path), **launch)
        self.set_breakpoints(path, *breakpoints)
        return self.move("configurationDone")

    def move(self, command):
        """Returns the body of the `stopped` or `exited` event that follows."""
        self.ask(command, threadId=1)
        return self.event("stopped", "exited")

    def frames(self, **arguments):
        return self.ask("stackTrace", threadId=1, **arguments)["stackFrames"]

    def place(self):
        """The innermost function and its line."""
        [frame] = self.frames(levels=1)
        return frame["name"], frame["line"]

    def variables(self, reference, **arguments):
        return {
            each["name"]: each for each in self.ask("variables", variablesReference=reference, **arguments)["variables"]
        }

    def scope(self, position=0, frame=0):
        """The variables of a scope, by name."""
        scopes = self.ask("scopes", frameId=self.frames()[frame]["id"])["scopes"]
        return self.variables(scopes[position]["variablesReference"])

    def shown(self, position=0, frame=0):
        """Their texts."""
        return {name: each["value"] for name, each in self.scope(position, frame).items()}

    def watch(self, expression, frame=0):
        """The text of an expression's value, or else its error."""
        response = self.request("evaluate", expression=expression, frameId=self.frames()[frame]["id"], context="watch")
        return response["body"]["result"] if response["success"] else f"error: {response['message']}"
