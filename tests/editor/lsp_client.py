"""A small client of `cinbox lsp`, over its standard input and output. The benchmark uses it too."""

import json
import re
import subprocess
import sys
import tempfile
from itertools import count

CURSOR = "‸"
AT_A_POSITION = {
    "hover": {},
    "completion": {},
    "signatureHelp": {},
    "definition": {},
    "documentHighlight": {},
    "references": {"context": {"includeDeclaration": True}},
    "prepareRename": {},
    "rename": {"newName": "renamed"},
}
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_REQUEST_FAILED = -32803


class Refused(Exception):
    """The server has declined a request, with a reason."""


class Client:
    def __init__(self, root=None, encoding=None):
        self.log = tempfile.TemporaryFile()  # noqa: SIM115  # `stop` closes it.
        command = [sys.executable, "-m", "cinbox", "lsp"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log)
        self.numbers = count(1)
        self.texts, self.versions, self.published = {}, {}, {}
        capabilities = {"general": {"positionEncodings": [encoding]}} if encoding else {}
        parameters = {"parameterInformation": {"labelOffsetSupport": True}}
        capabilities["textDocument"] = {"signatureHelp": {"signatureInformation": parameters}}
        answer = self.request("initialize", processId=None, rootUri=root and root.as_uri(), capabilities=capabilities)
        self.codec, self.unit = _CODECS[answer["capabilities"]["positionEncoding"]]
        self.notify("initialized")

    def stop(self):
        """Returns the exit status, and what the server wrote to standard error."""
        self.send({"id": 0, "method": "shutdown"})
        self.wait_for(0)
        self.send({"method": "exit"})
        self.process.communicate(timeout=60)
        with self.log:
            self.log.seek(0)
            return self.process.returncode, self.log.read().decode()

    def send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        headers = dict(line.decode().strip().split(": ") for line in iter(self.process.stdout.readline, b"\r\n"))
        message = json.loads(self.process.stdout.read(int(headers["Content-Length"])))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        else:
            assert "id" in message, message
        return message

    def notify(self, method, **params):
        self.send({"method": method, "params": params})

    def request(self, method, **params):
        number = next(self.numbers)
        self.send({"id": number, "method": method, "params": params})
        return self.wait_for(number)

    def wait_for(self, number):
        while (message := self.receive()).get("id") != number:
            pass
        if "error" in message:
            assert message["error"]["code"] == _REQUEST_FAILED, message["error"]
            raise Refused(message["error"]["message"])
        return message["result"]

    def show(self, uri, marked, language="cin"):
        """Opens or changes a document. Returns the position of the CURSOR in it, or else that of its end."""
        text = self.texts[uri] = marked.replace(CURSOR, "")
        version = self.versions[uri] = next(self.numbers) if uri in self.versions else 0
        if version:
            document = {"uri": uri, "version": version}
            self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        else:
            document = {"uri": uri, "version": 0, "languageId": language, "text": text}
            self.notify("textDocument/didOpen", textDocument=document)
        return self.position_after(marked.partition(CURSOR)[0])

    def prepare_change(self, uri, start, end, text):
        """The parameters of a didChange for a range, which the caller must send."""
        change = {"range": {"start": start, "end": end}, "text": text}
        self.texts[uri] = self.edited(self.texts[uri], [{"range": change["range"], "newText": text}])
        self.versions[uri] = next(self.numbers)
        document = {"uri": uri, "version": self.versions[uri]}
        return {"textDocument": document, "contentChanges": [change]}

    def close(self, uri):
        del self.texts[uri], self.versions[uri]
        self.notify("textDocument/didClose", textDocument={"uri": uri})

    def diagnostics(self, uri):
        """Waits for those of the document's latest version."""
        while self.published.get(uri, {}).get("version") != self.versions[uri]:
            self.receive()
        return self.published[uri]["diagnostics"]

    def ask(self, method, uri, position=None, **params):
        if position:
            params = {"position": position, **AT_A_POSITION[method], **params}
        return self.request(f"textDocument/{method}", textDocument={"uri": uri}, **params)

    def quick_fixes(self, uri):
        whole = {"start": self.position_after(""), "end": self.position_after(self.texts[uri])}
        return self.ask("codeAction", uri, range=whole, context={"diagnostics": []})

    def position_after(self, text):
        lines = re.split("\r\n?|\n", text)
        return {"line": len(lines) - 1, "character": len(lines[-1].encode(self.codec)) // self.unit}

    def offset(self, text, position):
        start = [0, *(end.end() for end in re.finditer("\r\n?|\n", text))][position["line"]]
        return start + len(text[start:].encode(self.codec)[: position["character"] * self.unit].decode(self.codec))

    def covered(self, text, range):
        return text[self.offset(text, range["start"]) : self.offset(text, range["end"])]

    def edited(self, text, edits):
        for edit in sorted(edits, key=lambda edit: self.offset(text, edit["range"]["start"]), reverse=True):
            start, end = (self.offset(text, edit["range"][side]) for side in ("start", "end"))
            text = text[:start] + edit["newText"] + text[end:]
        return text
