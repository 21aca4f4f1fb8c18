"""Hatch's build hook.

The folder `lib` goes into the wheel as `metablend`, so that a user's `lib` cannot shadow it.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

IMPORT = re.compile(r'(?m)(^\s*from |^\s*import |")lib(?=[. ]\w)')
# In the repository's own environment, both names are the one folder.
ALIAS = "import sys\n\nimport lib\n\nsys.modules[__name__] = lib\n"


class RenameLib(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch, source = tempfile.TemporaryDirectory(), Path(self.root, "lib")
        files = {"metablend.py": ALIAS} if version == "editable" else {}
        for file in () if files else source.rglob("*.*"):
            name = file.relative_to(source)
            if (
                name.parts[0] != "studies" and "__pycache__" not in name.parts
            ):  # the studies need the repository
                text = file.read_text("utf-8")
                files[f"metablend/{name.as_posix()}"] = (
                    IMPORT.sub(r"\1metablend", text) if file.suffix == ".py" else text
                )
        for number, (name, text) in enumerate(files.items()):
            (copy := Path(self.scratch.name, str(number))).write_text(text, "utf-8")
            build_data["force_include"][str(copy)] = name
