"""The one exception for a user's mistake."""

from collections.abc import Iterable


class InputError(ValueError):
    """Its message is a line or two that names the cause and the remedy, fit to print with no traceback."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names or cells for a message, which stays short however many and long they are."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"
