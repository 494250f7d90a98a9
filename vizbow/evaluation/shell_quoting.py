"""Quoting a command line for POSIX shells, PowerShell and cmd.exe."""

import re
import shlex
import sys
from collections.abc import Iterable
from typing import Literal

type Shell = Literal["posix", "powershell", "cmd"]

# A comma is absent because PowerShell reads it as an array operator.
_PLAIN_ON_WINDOWS = re.compile(r"[\w./:=+-]+", re.ASCII)
_EXPANDED_BY_POWERSHELL = re.compile(r'[$`"\u201c-\u201e]')
_POWERSHELL_SINGLE_QUOTE = re.compile(r"['\u2018-\u201b]")


def join_command(arguments: Iterable[str], shell: Shell | None = None) -> str:
    """Join `arguments` into a command line for `shell`, by default this platform's."""
    match shell or ("powershell" if sys.platform == "win32" else "posix"):
        case "powershell":
            return " ".join(map(_quote_for_powershell, arguments))
        case "cmd":
            return " ".join(map(_quote_for_cmd, arguments))
        case _:
            return shlex.join(arguments)


def protect_source(source: str) -> str:
    """Prefix a relative path that starts with a dash, so that it is not parsed as an option."""
    return f"./{source}" if source.startswith("-") else source


def _quote_for_powershell(argument: str) -> str:
    """Prefer double quotes, with which the same line also works in cmd.exe."""
    if _PLAIN_ON_WINDOWS.fullmatch(argument):
        return argument
    if _EXPANDED_BY_POWERSHELL.search(argument):
        return "'" + _POWERSHELL_SINGLE_QUOTE.sub(r"\g<0>\g<0>", argument) + "'"
    return f'"{argument}"'


def _quote_for_cmd(argument: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(argument):
        return argument
    # cmd.exe expands %NAME% inside quotes, and a caret escapes only outside them. The C runtime
    # halves the backslashes that precede a quote.
    parts = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", part) for part in argument.split("%"))
    quoted_parts = ('"' + part.replace('"', '""') + '"' for part in parts)
    return "^%".join(quoted_parts)
