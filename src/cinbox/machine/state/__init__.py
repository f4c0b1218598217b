"""Saved state: the host's side of `VM.save` and `VM.load`. docs/saved-state.md has the rules and the format.

| Module | Job |
|---|---|
| `saving`, `loading` | The two directions. |
| `format` | The stored form, and the paths by which errors name its values. |
| `description` | What the compiler has noted of a program, and the shapes for that. |
| `mover` | The instance whose guest code walks the values, in a copy of the VM's memory. |
| `matching` | Which of the program's types and functions the saved ones are. |
| `views` | Views that show a part of something else. |
| `sites` | Whether Chill's values are what its compiled code counts on. |
"""
