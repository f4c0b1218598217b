"""The host's side of a transfer (abi/transfer.py): values with parts cross as MessagePack, which msgspec handles.

| Module | Job |
|---|---|
| `guest_call`, `host_call` | The two directions of a call. |
| `steps` | Putting a transfer on the guest's stack, and asking for its steps. |
| `trees` | The quick way: msgspec encodes the values as they are, and the guest takes them if they plainly fit. |
| `routes` | Stand-ins for the datetimes and named tuples that msgspec would write with too little. |
| `containers` | What a tree does not show of the caller's containers. |
| `packer`, `unpacker` | The careful way, as a graph. It keeps sharing, takes any depth, and places each error. |
| `misfits`, `keys`, `dynamic` | The packer's errors, and its rules for keys and for dynamic values. |
| `buffers` | Arrays of numbers, which are copied straight to the guest's memory. |
| `records` | Python's objects as structs. |
| `origins`, `rows`, `write_back`, `changes` | Copying what the program wrote to the caller's values. |
| `refill` | Copying what a host function wrote to the program's values. |

Importing msgspec takes 10 ms or more, so only a call that needs this package imports it.
"""
