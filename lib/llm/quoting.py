"""A server's text, made safe to store and to show."""

import re
from functools import cache

QUOTED_CHARACTERS = 400


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(each for each in text if each.isprintable() or each in "\n\t")


def masked(text: str, key: str) -> str:
    return _spellings(key).sub("[key]", text) if key else text


def quote(text: str, key: str = "") -> str:
    """One short line. It is masked before it is cut, so that no part of a key is left."""
    return " ".join(masked(printable(text), key).split())[:QUOTED_CHARACTERS] or "(nothing)"


@cache
def _spellings(key: str) -> re.Pattern[str]:
    """Each character may be escaped for JSON, a URL or HTML, and escaped again on the way."""

    def spellings(character: str) -> str:
        code = ord(character)
        escaped = rf"(?i:\\{{1,8}}u{code:04x}|%(?:25)*{code:02x}|&#x0*{code:x};|&#0*{code};)"
        slashes = "" if character.isalnum() else r"\\{0,8}"
        return f"(?:{escaped}|{slashes}{re.escape(character)})"

    return re.compile("".join(map(spellings, key)))
