"""The examples and tables in the README and the manual."""

import re

from lib.studies.notebook import ROOT


def examples(page):
    """Each block of code with its language, in order. A shell block gives one for each command."""
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8")):
        commands = (line.partition(" #")[0].strip() for line in code.splitlines())
        yield from ((language, each) for each in (filter(None, commands) if language == "sh" else [code]))


def rows(page, heading):
    """The table under a heading: each row's other cells, by the code in its first."""
    section = (ROOT / page).read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return {first: rest.split(" | ") for first, rest in re.findall(r"(?m)^\| `(.*?)` \| (.*) \|$", section)}
