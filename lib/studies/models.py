"""Open the language model that a study's parameters name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lib.llm import LLM, open_llm
from lib.studies.run import ROOT, Run


def open_model(run: Run, spec: Mapping[str, Any]) -> LLM:
    return open_llm(located(run, spec), run.store)


def located(run: Run, spec: Mapping[str, Any]) -> Mapping[str, Any]:
    """A batch's folder starts at the repository, and a new reply in it makes the tables stale."""
    if "folder" in spec:
        spec = {**spec, "folder": ROOT / Path(spec["folder"]).expanduser()}
        run.watch(spec["folder"] / "replies")
    return spec
