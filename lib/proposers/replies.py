"""The form of a reply: its JSON schema, and how configurations are read back from one."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lib.ensemble.space import Config, OffGrid, Space

VERSION = 1
Row = tuple[Any, dict[str, Any]]  # a family, and its values by name


def reply_schema(space: Space, rows: int, reasoning_characters: int) -> dict[str, Any]:
    """One array of rows tagged by family, since a schema cannot count rows across the paper's four."""

    def array(length: int, **items: Any) -> dict[str, Any]:
        return {"type": "array", **items, "minItems": length, "maxItems": length}

    families = [
        array(len(grid) + 1, prefixItems=[{"enum": list(values)} for values in ([family], *grid.values())])
        for family, grid in space.grids.items()
    ]
    fields = (
        {"reasoning": {"type": "string", "maxLength": reasoning_characters}} if reasoning_characters else {}
    )
    fields["models"] = array(rows, items={"anyOf": families})
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def find_answer(text: str) -> tuple[dict[str, Any], str] | None:
    """The last JSON object with `models`, fenced or not, and the text after it. Earlier ones are drafts."""
    for opening in reversed(list(re.finditer(r'\{\s*"', text))):
        try:
            # Not strict, since a chat window shows the line breaks of a string as they are.
            value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        if "models" in value:
            # If `models` opens again further on, the final answer is broken and this one is a draft.
            return None if re.search(r'"models"\s*:', text[end:]) else (value, text[end:])
    return None


def named_rows(models: Any, space: Space) -> Iterator[Row]:
    """Rows in our form or the paper's. A row of the wrong shape comes out with no values."""
    if isinstance(models, dict):
        for family, table in models.items():
            if isinstance(table, dict) and isinstance(table.get("values"), list):
                yield from ((family, _by_name(table.get("columns"), row)) for row in table["values"])
            else:
                yield family, {}
    elif isinstance(models, list):
        for row in models:
            if isinstance(row, dict):
                yield row.get("family"), row
            elif isinstance(row, list) and row:
                yield row[0], _by_name(list(space.grids.get(str(row[0]), ())), row[1:])
            else:
                yield None, {}


def _by_name(columns: Any, row: Any) -> dict[str, Any]:
    fits = isinstance(columns, list) and isinstance(row, list) and len(columns) == len(row)
    return dict(zip(map(str, columns), row, strict=True)) if fits else {}


def take_rows(models: Any, space: Space, configs: list[Config], wanted: int) -> Counter[str]:
    """Add a reply's usable, new rows to `configs` until it has `wanted`. Returns a count of each repair."""
    repairs: Counter[str] = Counter()
    spaces = space.readings
    for readings in zip(*(named_rows(models, each) for each in spaces), strict=True):
        if len(configs) == wanted:
            break
        for each, (family, values) in zip(spaces, readings, strict=True):
            with suppress(OffGrid):
                config, moved = each.snap(family, values)
                break
        else:
            repairs["invalid_rows"] += 1
            continue
        if any(config.identity == earlier.identity for earlier in configs):
            repairs["repeated_rows"] += 1
        else:
            repairs["snapped_values"] += moved
            configs.append(config)
    return +repairs
