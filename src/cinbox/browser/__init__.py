"""The Python side of the playground, which runs in a browser's worker on Pyodide.

The page sends requests as JSON, and knows nothing of the languages. The browser's own engine runs the WebAssembly, and
`machine/` serves its host calls, keeps its limits and explains its errors, as it does for wasmtime. Nothing here
imports Pyodide: all that it needs of JavaScript is the `Worker` of engine.py, so the tests run it on wasmtime.

| File | Job |
|---|---|
| `requests.py` | The requests of the page. Start here. |
| `engine.py`, `memory.py` | The browser's engine, and a guest's memory, which lies outside Python's. |
| `instance.py`, `replay.py` | An instance on that engine, and the input and clock that let a run be repeated. |
| `running.py`, `folder.py` | Running a program to its end, and the files that it may import. |
| `debug_machine.py`, `stepping.py` | Recording a run, and moving along it. |
| `picture.py`, `regions.py`, `listing.py` | What the page draws: frames and objects, the memory, and the CMS. |
| `services.py`, `highlighting.py` | The editor's tools, and its rules for colouring. |
"""
