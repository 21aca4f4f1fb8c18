"""The one exception for a user's mistake, and helpers that keep its messages short."""

from collections.abc import Iterable
from typing import SupportsInt


class InputError(ValueError):
    """Its message is a line or two that names the cause and the remedy, fit to print with no traceback."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names or cells for a message, which stays short however many and long they are."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Text from a file or a language model must not steer the terminal."""
    return "".join(each if each.isprintable() or each in "\n\t" else repr(each)[1:-1] for each in text)
