"""Notebook 05: ask a language model about each task, and keep all that was said."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveInt

from lib.ensemble.space import Config
from lib.llm import open_llm
from lib.proposers import advice, replies
from lib.proposers.advice import Advice, Adviser, Question
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.prompts import TEMPLATES, Prompter
from lib.proposers.supports import Support, eligible
from lib.store import code_version, digest
from lib.studies.benchmark import context
from lib.studies.benchmark.protocol import SPACE, Benchmark
from lib.studies.benchmark.scoring import Entrant
from lib.studies.progress import progress
from lib.studies.run import ROOT, Run

MODES = ZERO_SHOT, META_INFORMED, NAMES_HIDDEN = "Zero-Shot", "Meta-Informed", "Names-Hidden"
NOTEBOOK = "05_llm_prompting"
QUESTIONS_PER_PART = 48  # enough to fill batches, and few enough that a long run leaves results on its way
REPAIRS = ("snapped_values", "repeated_rows", "invalid_rows", "broken_json", "cut_short", "empty")


class Asking(BaseModel):
    """How notebook 05 asks. The controls of 07 and the shuffles of 08 ask in the same way."""

    model_config = ConfigDict(frozen=True)

    llm: dict[str, Any]
    metadata_format: str
    templates: str | None
    reasoning_characters: NonNegativeInt
    temperature: NonNegativeFloat
    max_tokens: PositiveInt
    max_draws: PositiveInt

    @classmethod
    def saved(cls, run: Run) -> Self:
        return cls(**run.json(f"{NOTEBOOK}/run")["parameters"])

    @property
    def prompter(self) -> Prompter:
        templates = ROOT / Path(self.templates).expanduser() if self.templates else TEMPLATES
        return Prompter(self.metadata_format, self.reasoning_characters, templates)


@dataclass(frozen=True)
class Cell:
    task: str
    method: str
    question: Question

    @property
    def name(self) -> str:
        return f"{self.task}/{self.method}-{self.question.seed}"


def cells_of(
    benchmark: Benchmark,
    tasks: list[str] | None,
    modes: Sequence[str],
    seeds: int,
    supports: int | None,
) -> list[Cell]:
    if unknown := set(modes) - set(MODES):
        raise ValueError(f"There is no mode {min(unknown)!r}. Choose from: {', '.join(MODES)}.")
    if not modes or seeds < 1 or not (names := benchmark.chosen(tasks)):
        raise ValueError(
            "There is nothing to ask: name at least one mode, one seed and one task that is here."
        )
    if META_INFORMED in modes and supports is not None and supports < 1:
        raise ValueError("Meta-Informed needs at least one support example.")
    examples = context.supports(benchmark.run)

    def cell(name: str, mode: str, seed: int) -> Cell:
        split = benchmark.split(name)
        # A seed orders the examples once for all tasks, so that their prompts often begin alike.
        ordered = sorted(examples, key=lambda support: digest(seed, support.name))
        shown = [] if mode == ZERO_SHOT else eligible(ordered, split.task.label, split.task.regression)
        question = Question(split.task.label, split.metadata, shown[:supports], SPACE, seed)
        return Cell(name, mode, without_names(question) if mode == NAMES_HIDDEN else question)

    return [
        cell(name, mode, seed) for seed in range(seeds) for name in names for mode in dict.fromkeys(modes)
    ]


def without_names(question: Question) -> Question:
    """A model may remember a challenge by its name, so number the past tasks and call this one new."""
    numbered = [replace(each, name=f"past_{number}") for number, each in enumerate(question.supports, 1)]
    return replace(question, name="new", supports=numbered)


def ask(run: Run, asking: Asking, cells: Sequence[Cell]) -> pd.DataFrame:
    """Save a transcript of each cell under replies/, and the table `proposals`."""
    transcripts: dict[str, Any] = {}
    with open_llm(asking.llm, run.store) as llm:
        adviser = Adviser(llm, asking.prompter, asking.temperature, asking.max_tokens, asking.max_draws)
        reading = (
            code_version(Path(advice.__file__), Path(replies.__file__)),
            llm.uses_schema,
            asking.max_draws,
        )
        for start in range(0, len(cells), QUESTIONS_PER_PART):
            unanswered = []
            for cell in cells[start : start + QUESTIONS_PER_PART]:
                question = adviser.within_context(cell.question)
                stamp = [llm.identity, adviser.request(question), reading]
                transcripts[cell.name] = run.load_part(cell.name, stamp, "replies")
                if transcripts[cell.name] is None:
                    unanswered.append((cell, question, stamp))
            answers = adviser.advise([question for _, question, _ in unanswered], progress)
            for (cell, _, stamp), answer in zip(unanswered, answers, strict=True):
                transcripts[cell.name] = run.save_part(
                    cell.name, stamp, _transcript(adviser, answer), "replies"
                )
    return run.save_table("proposals", pd.DataFrame(_row(cell, transcripts[cell.name]) for cell in cells))


def _transcript(adviser: Adviser, answer: Advice) -> dict[str, Any]:
    request = adviser.request(answer.question)
    return {
        "model": adviser.llm.name,
        "schema": adviser.llm.uses_schema,
        "system": request.system,
        "prompt": request.prompt,
        "supports": [support.name for support in answer.question.supports],
        "replies": [
            asdict(reply) | {"reasoning": reasoning}
            for reply, reasoning in zip(answer.replies, answer.reasoning, strict=True)
        ],
        "repairs": dict(answer.repairs),
        "configs": answer.configs,
        "copied": answer.copied,
    }


def _row(cell: Cell, transcript: dict[str, Any]) -> dict[str, Any]:
    drawn, configs = transcript["replies"], transcript["configs"]
    return {
        "task": cell.task,
        "method": cell.method,
        "seed": cell.question.seed,
        "model": transcript["model"],
        "status": "proposed" if len(configs) == ENSEMBLE_SIZE else "failed",
        "described": cell.question.name,
        "supports": json.dumps(transcript["supports"]),
        "supports_left_out": len(cell.question.supports) - len(transcript["supports"]),
        "draws": len(drawn),
        **{repair: transcript["repairs"].get(repair, 0) for repair in REPAIRS},
        "copied_share": transcript["copied"] / len(configs) if configs else None,
        "prompt_tokens": sum(reply["prompt_tokens"] for reply in drawn),
        "reply_tokens": sum(reply["reply_tokens"] for reply in drawn),
        # A server or a GPU spends none of this machine's CPU time, so there the wait counts.
        "seconds": sum(max(reply["cpu_seconds"], reply["seconds"]) for reply in drawn),
        "configs": json.dumps(configs),
    }


def entrants_of(proposals: pd.DataFrame) -> list[Entrant]:
    """A cell that never came to ten configurations enters with none, and is counted as missing."""
    return [
        Entrant(row.task, row.method, row.seed, row.model, _configs(row), row.seconds)
        for row in proposals.itertuples()
    ]


def _configs(row: Any) -> list[Config]:
    return [Config(**config) for config in json.loads(row.configs)] if row.status == "proposed" else []


def meta_informed_cells(benchmark: Benchmark) -> list[Cell]:
    """Notebook 05's Meta-Informed questions, each with exactly the supports that the model saw."""
    run = benchmark.run
    proposals = run.table(f"{NOTEBOOK}/proposals")
    known: dict[str, Support] = {support.name: support for support in context.supports(run)}
    cells = []
    for row in proposals[proposals["method"] == META_INFORMED].itertuples():
        split, shown = benchmark.split(row.task), [known[name] for name in json.loads(row.supports)]
        cells.append(
            Cell(row.task, row.method, Question(split.task.label, split.metadata, shown, SPACE, row.seed))
        )
    if not cells:
        raise ValueError(f"This needs Meta-Informed proposals. Add that mode to {NOTEBOOK}'s parameters.")
    return cells


def summary(proposals: pd.DataFrame) -> pd.DataFrame:
    """For each method, the cells that failed and the mean of every count."""
    means = [
        "draws",
        *REPAIRS,
        "supports_left_out",
        "copied_share",
        "prompt_tokens",
        "reply_tokens",
        "seconds",
    ]
    groups = proposals.assign(failed=proposals["status"] == "failed").groupby(["model", "method"], sort=False)
    return groups.agg(cells=("task", "size"), failed=("failed", "sum")).join(groups[means].mean().round(2)).T


def transcript_text(run: Run, cell: Cell) -> str:
    """One exchange as plain text. A model's words are never rendered as markup."""
    said = json.loads(run.part_file("replies", cell.name).read_text("utf-8"))["result"]
    sections = [("system prompt", said["system"]), ("prompt", said["prompt"])]
    for draw, reply in enumerate(said["replies"], 1):
        sections += [
            (f"draw {draw}: reasoning", reply["reasoning"] or "(none)"),
            (f"draw {draw}", reply["text"]),
        ]
    sections.append(("repairs", json.dumps(said["repairs"])))
    return "\n\n".join(f"----- {title} -----\n{text}" for title, text in sections)
