"""Tools for people who write CIN. They stand on the front end, and none has a parser of its own.

Nothing here knows a protocol, or needs threads, ctypes or an engine, so it also runs in a browser. A `Workspace` holds
the open texts. Each service is a function in a file of its own, which takes the workspace, a `Text`, and most often an
offset in it:

    workspace = Workspace()
    text = workspace.open("untitled", "function main() { printn(1) }")
    diagnostics(workspace, text)
    hover(workspace, text, text.offset(Position(line=0, column=10)))

| Services | Shared by them |
|---|---|
| `diagnostics`, `fixes`, `hover`, `completion`, `signature_help` | `text`, `workspace`, `program`, `importers` |
| `navigation`, `rename`, `outline`, `formatting` | `cursor`, `sketch`, `descriptions`, `manual` |
"""
