"""The Zero-Shot and Meta-Informed prompts, filled in from template files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from lib.ensemble.space import Space
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.supports import Support
from lib.tables.metadata import Metadata, render

TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Prompter:
    metadata_format: str = "markdown"
    reasoning_characters: int = 0  # above 0, a model with no trace of its own is asked for its reasons
    templates: Path = TEMPLATES

    def system(self, space: Space) -> str:
        """What both modes share. It comes first, so that a back end processes it once."""
        grid = "\n\n".join(
            "\n".join([f"## {family}", *(f"{name}: {_compact(values)}" for name, values in grid.items())])
            for family, grid in space.grids.items()
        )
        reasons = '"reasoning":"<your reasons, in brief>",' if self.reasoning_characters else ""
        return self._fill(
            "system.md", grid=grid, form=f'{{{reasons}"models":[["<family>",<value>,...],...]}}'
        )

    def user(self, space: Space, name: str, metadata: Metadata, supports: Sequence[Support]) -> str:
        task = self._task(name, metadata)
        if not supports:
            return self._fill("zero_shot.md", task=task)
        examples = "\n\n".join(self._example(space, support) for support in supports)
        return self._fill("meta_informed.md", task=task, supports=examples)

    def _task(self, name: str, metadata: Metadata) -> str:
        return f"# Task {name}\n{render(metadata, self.metadata_format)}"

    def _example(self, space: Space, support: Support) -> str:
        members = [
            member for family in space.grids for member in support.members if member.config.family == family
        ]
        rows = [
            [
                member.config.family,
                *(member.config.values[name] for name in space.grid(member.config.family)),
                float(f"{member.score:.4g}"),
                round(member.rank),
            ]
            for member in members
        ]
        return f"{self._task(support.name, support.metadata)}\n## blend\n{_compact({'models': rows})}"

    def _fill(self, file: str, **fields: str) -> str:
        template = Template((self.templates / file).read_text("utf-8-sig").strip())
        if unknown := set(template.get_identifiers()) - {"count", *fields}:
            raise ValueError(f"{file} has ${min(unknown)}, but only these exist: count, {', '.join(fields)}.")
        return template.safe_substitute(fields, count=ENSEMBLE_SIZE)


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
