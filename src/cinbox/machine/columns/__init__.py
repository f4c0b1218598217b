"""`function.map`: calls a guest function once for each row of some columns.

    sources.py, arrow.py    a column as *chunks*, any rows of which can be read
    chunks.py, objects.py   some rows of a chunk as *cells* for one parameter (cells.py), or an error that names a row
    loop.py, batch.py       cells to the guest's stack, a batch at a time, and the guest's loop over them
    results.py              what the batches gave, and the `Column` that hands it to Python, NumPy and Arrow

NumPy does all the work on a batch, so Python's own share does not grow with the rows, unless they are Python's objects.
Beyond the input and the result, a map holds one batch. Importing these modules imports NumPy.
"""
