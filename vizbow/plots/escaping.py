"""Escaping of users' text for Markdown and Plotly. The canvas needs none."""

import html
import re


def escape_markdown(text: str) -> str:
    """Wrap `text` in a code span, inside which no Markdown syntax takes effect."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


def escape_plotly(text: str) -> str:
    """Escape HTML, `$` (which starts TeX) and `%{` (which starts a template)."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def truncate_text(text: str, max_length: int) -> str:
    """Return one printable line of at most `max_length` characters."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
