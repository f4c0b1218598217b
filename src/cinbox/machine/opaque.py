"""Python's stand-ins for the dynamic values that it has no type of its own for."""


class Handle(int):
    """What `VM.lend` returns. To CIN it is an int; to Chill it is a Handle, which no program can make up."""

    def __repr__(self) -> str:
        return f"Handle({int(self)})"


class Symbol(str):
    """A Chill symbol: `:red` is `Symbol("red")`, which equals "red" in Python."""

    def __repr__(self) -> str:
        return f"Symbol({super().__repr__()})"
