"""Who may replace the published tables in outputs/full."""

import os
from collections.abc import Mapping
from typing import Any

from lib.studies.notebook import ROOT
from lib.studies.parameters import models_in, read_parameters
from lib.studies.record import Folders, differences

SOME_MODELS = "METABLEND_SOME_MODELS"  # set for the kernel by `python -m lib.studies.execute`


class Refused(PermissionError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The published tables in outputs/full stay as they are: {cause}. To save elsewhere, give "
            "`profile` a name of your own, or set OUTPUT_DIR. To look at the published results, open "
            "outputs/full/notebooks, or call `lib.studies.standings.published()`."
        )


def check_parameters(folders: Folders, notebook: str, parameters: Mapping[str, Any]) -> None:
    """Refuse any parameters but those of params/full. `lib.studies.execute` may shorten a list of models."""
    file = ROOT / f"params/full/{notebook}.yaml"
    if not (folders.published and file.exists()):
        return
    wanted = read_parameters(file)
    if os.environ.get(SOME_MODELS):
        wanted = {name: value for name, value in wanted.items() if not _is_part(parameters.get(name), value)}
    for name, given, value in differences(parameters, wanted):
        raise Refused(f"this run's `{name}` is {given!r}, and params/full/{file.name} says {value!r}")


def _is_part(some: Any, whole: Any) -> bool:
    """Models are told apart by name, since `dtype` and `cache_gb` suit the machine."""
    given, published = ({str(spec["model"]) for spec in models_in(value)} for value in (some, whole))
    return isinstance(whole, list) and bool(given) and given <= published
