"""A contestant's file: what it may say, checked before anything runs."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from lib.llm import read_spec
from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies.benchmark.prompting import PromptSettings

KINDS = ("llm", "replies", "configs", "proposer")
PROMPTING = ("supports", "metadata_format", "templates", "reasoning_characters", "temperature", "max_tokens")
# The settings that only some kinds have. On another kind they would do nothing, so they are refused.
SETTINGS_OF = {
    "llm": {*PROMPTING, "max_draws", "modes", "seeds", "controls", "shuffle_seeds", "ridge"},
    "replies": {"modes", "seeds", "controls"},
    "configs": set[str](),
    "proposer": {"seeds", "rounds"},
}
Mode = Literal["Zero-Shot", "Meta-Informed", "Names-Hidden"]


class Ridge(BaseModel):
    """The part of notebook 02's trials that the model is asked."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    ks: list[NonNegativeInt] = Field([0, 1, 10, 100], min_length=1)
    support_sets: PositiveInt = 20
    targets_per_set: PositiveInt = 3
    temperatures: list[NonNegativeFloat] | None = None  # by default, the contestant's own
    chat: bool = True


class Contestant(BaseModel):
    """docs/contestants.md explains each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$")  # it names a folder
    llm: Annotated[dict[str, Any], AfterValidator(lambda spec: read_spec(spec) and spec)] | None = None
    replies: str | None = None
    configs: list[dict[str, Any]] | None = Field(None, min_length=1, max_length=ENSEMBLE_SIZE)
    proposer: str | None = Field(None, pattern=r"^.+\.py:\w+$")

    tasks: list[str | dict[str, Any]] | None = Field(None, min_length=1)
    benchmark: dict[str, Any] = Field(default_factory=dict)
    seeds: PositiveInt = 3
    modes: list[Mode] = ["Zero-Shot", "Meta-Informed"]
    controls: bool = True
    shuffle_seeds: NonNegativeInt = 0
    rounds: list[PositiveInt] = Field(default_factory=list)
    ridge: Ridge | None = None

    supports: PositiveInt | None = None
    metadata_format: Literal["markdown", "json", "compact_json"] = "markdown"
    templates: str | None = None
    reasoning_characters: NonNegativeInt = 0
    temperature: NonNegativeFloat = 1.0
    max_tokens: PositiveInt = 1000
    max_draws: PositiveInt = 5

    folder: Path = Field(exclude=True)  # the file's own, where its relative paths start

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS)}")
        if idle := self.model_fields_set & set().union(*SETTINGS_OF.values()) - SETTINGS_OF[self.kind]:
            raise ValueError(f"`{min(idle)}` does nothing for a contestant with `{self.kind}`. Remove it")
        if not self.modes and not self.ridge:
            raise ValueError("there is nothing to ask: name a mode, or add `ridge`")
        if self.shuffle_seeds and "Meta-Informed" not in self.modes:
            raise ValueError("the shuffles need Meta-Informed among the modes")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def parameters(self) -> dict[str, Any]:
        """The settings that are recorded beside the results."""
        return self.model_dump() | {"given": sorted(self.model_fields_set - {"folder"})}

    def path(self, written: str) -> Path:
        return (self.folder / Path(written).expanduser()).resolve()

    @property
    def task_choices(self) -> list[str | dict[str, Any]] | None:
        return self.tasks and [
            task | {"file": str(self.path(str(task["file"])))}
            if isinstance(task, dict) and "file" in task
            else task
            for task in self.tasks
        ]

    @property
    def prompt_settings(self) -> PromptSettings:
        llm = dict(self.llm or {})
        if "folder" in llm:
            llm["folder"] = str(self.path(llm["folder"]))
        templates = self.templates and str(self.path(self.templates))
        return PromptSettings.model_validate(self.model_dump() | {"llm": llm, "templates": templates})


def read_contestant(file: Path) -> Contestant:
    file = file.expanduser()
    try:
        values = yaml.safe_load(file.read_bytes())
    except OSError as error:
        raise ValueError(f"{file} cannot be read: {error.strerror}. Name a contestant's YAML file.") from None
    except yaml.YAMLError as error:
        raise ValueError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(values, dict) or "folder" in values:
        raise ValueError(f"{file} must hold a contestant's settings, as in docs/contestants.md.")
    try:
        return Contestant.model_validate(values | {"folder": file.resolve().parent})
    except ValidationError as error:
        # pydantic's own message repeats the values, and one of them may be a key put in the wrong place.
        faults = [
            ": ".join([*map(str, fault["loc"][:2]), fault["msg"].removeprefix("Value error, ").rstrip(".")])
            for fault in error.errors()
        ]
    raise ValueError(f"{file}: {'; '.join(faults)}. docs/contestants.md lists the settings.")
