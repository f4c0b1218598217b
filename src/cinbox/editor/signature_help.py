"""The signature of the call that a cursor is in, and which of its arguments that is.

The call is found from the brackets that are open, since one that is being typed has no end in the tree.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..front.cin.index import Signature, Symbol
from ..front.cin.lexer import NEWLINE
from .cursor import Cursor, cursor_at
from .descriptions import describe
from .text import Text
from .workspace import Workspace

_OPENING = {")": "(", "]": "[", "}": "{"}
_BEFORE_A_VALUE = ("(", ",", "{", "?", ":")


class Form(NamedTuple):
    """One way to call a function."""

    signature: Signature
    documentation: str


class SignatureHelp(NamedTuple):
    """The forms of a call, the one that fits best, and the parameter of it that is being given."""

    forms: list[Form]
    form: int
    parameter: int


@dataclass
class _Bracket:
    kind: str  # "(", "[", "{", or the "<" of type arguments.
    follows: Symbol | None  # What is named just before it.
    is_block: bool = False
    commas: int = 0


def signature_help(workspace: Workspace, text: Text, offset: int) -> SignatureHelp | None:
    """The help for the innermost call around an offset, if there is one."""
    if text.language != "cin":
        return None
    cursor = cursor_at(workspace, text, offset)
    for bracket in reversed(_open_brackets(cursor)):
        if bracket.is_block:  # The body of an anonymous function is no longer a part of the call.
            return None
        if bracket.kind == "(" and bracket.follows:
            descriptions = describe(cursor.program, bracket.follows)
            forms = [Form(each.signature, each.documentation) for each in descriptions if each.signature]
            if forms:
                return _help(forms, bracket.commas)
    return None


def _help(forms: list[Form], argument: int) -> SignatureHelp:
    fitting = (position for position, form in enumerate(forms) if argument < len(form.signature.parameters))
    position = next(fitting, len(forms) - 1)
    takes_any_number = forms[position].signature.parameters == ("...",)
    return SignatureHelp(forms, position, 0 if takes_any_number else argument)


def _open_brackets(cursor: Cursor) -> list[_Bracket]:
    """Those that are open at the cursor, outermost first."""
    brackets: list[_Bracket] = []
    named: Symbol | None = None
    previous = ""
    for token in cursor.tokens:
        kind, follows = token.kind, named
        if kind == NEWLINE:
            continue
        named = cursor.program.index.uses.get(token.span)
        if kind == "{":
            is_value = previous in _BEFORE_A_VALUE or (follows is not None and follows.kind == "type")
            brackets.append(_Bracket(kind, None, is_block=not is_value))
        elif kind in ("(", "[") or (kind == "<" and follows and follows.kind in ("type", "function", "method")):
            brackets.append(_Bracket(kind, follows))
        elif kind in (">", ">>"):
            for _ in kind:
                if brackets and brackets[-1].kind == "<":
                    named = brackets.pop().follows
        elif kind in _OPENING:
            _close(brackets, _OPENING[kind])
        elif kind == "," and brackets:
            brackets[-1].commas += 1
        previous = kind
    return brackets


def _close(brackets: list[_Bracket], opening: str) -> None:
    """Closes the innermost bracket of a kind, and any that were left open inside it."""
    for position in reversed(range(len(brackets))):
        if brackets[position].kind == opening:
            del brackets[position:]
            return
