"""Notebook 05: ask a language model about each task, and keep all that was said."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveInt

from lib.ensemble.space import Config
from lib.llm import LLM, ask_in_groups
from lib.llm.quoting import printable
from lib.proposers.advice import Advice, Adviser, Question
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.prompts import TEMPLATES, Prompter
from lib.proposers.supports import Support, eligible
from lib.store import digest
from lib.studies import record
from lib.studies.benchmark import context
from lib.studies.benchmark.methods import META_INFORMED, MODES, NAMES_HIDDEN, ZERO_SHOT
from lib.studies.benchmark.protocol import SPACE, Benchmark
from lib.studies.benchmark.scoring import CELL, Entrant
from lib.studies.models import open_model
from lib.studies.progress import progress
from lib.studies.run import ROOT, Run

VERSION = 1
FIRST_VERSION = "b370211cf7443bc4c84c550650d85c76"  # stands for version 1 in the stamps of saved transcripts
NOTEBOOK = "05_llm_prompting"
QUESTIONS_PER_PART = 48  # enough to fill batches, and few enough that a long run saves results often
REPAIRS = ("snapped_values", "repeated_rows", "invalid_rows", "broken_json", "cut_short", "empty")


class PromptSettings(BaseModel):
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

    def adviser(self, llm: LLM) -> Adviser:
        return Adviser(llm, self.prompter, self.temperature, self.max_tokens, self.max_draws)


@dataclass(frozen=True)
class Cell:
    """One prompt: a task, a mode and, in its question, a seed."""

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
    if set(modes) != {ZERO_SHOT} and supports is not None and supports < 1:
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


def as_shown(run: Run, settings: PromptSettings, cells: Sequence[Cell]) -> list[Cell]:
    """The cells with only those supports that fit the model's context."""
    with open_model(run, settings.llm) as llm:
        return [replace(cell, question=settings.adviser(llm).within_context(cell.question)) for cell in cells]


def ask(run: Run, settings: PromptSettings, cells: Sequence[Cell], name: str | None = None) -> pd.DataFrame:
    """Save a transcript of each cell under replies/, and the table `proposals`."""
    transcripts: dict[str, Any] = {}
    run.watch(settings.prompter.templates)
    with open_model(run, settings.llm) as llm:
        adviser = settings.adviser(llm)
        version = record.version("lib.proposers.advice", "lib.proposers.replies", __name__)
        reading = FIRST_VERSION if version == 1 else version, llm.uses_schema, settings.max_draws

        def ask_part(start: int) -> None:
            unanswered = []
            for cell in cells[start : start + QUESTIONS_PER_PART]:
                question = adviser.within_context(cell.question)
                stamp = [llm.identity, adviser.request(question), reading]
                transcripts[cell.name] = run.load_part(cell.name, stamp, "replies")
                if transcripts[cell.name] is None:
                    unanswered.append((cell, question, stamp))
            answers = adviser.advise([question for _, question, _ in unanswered], progress)
            for (cell, question, stamp), answer in zip(unanswered, answers, strict=True):
                request = adviser.request(question)
                asked = {
                    "model": llm.name,
                    "schema": llm.uses_schema,
                    "system": request.system,
                    "prompt": request.prompt,
                }
                said = asked | transcript_of(answer)
                transcripts[cell.name] = run.save_part(cell.name, stamp, said, "replies")

        ask_in_groups(ask_part, range(0, len(cells), QUESTIONS_PER_PART))
    return save_proposals(run, [(cell, transcripts[cell.name]) for cell in cells], name or llm.name)


def transcript_of(answer: Advice) -> dict[str, Any]:
    return {
        "supports": [support.name for support in answer.question.supports],
        "replies": [
            asdict(reply) | {"reasoning": reasoning}
            for reply, reasoning in zip(answer.replies, answer.reasoning, strict=True)
        ],
        "repairs": dict(answer.repairs),
        "configs": [asdict(config) for config in answer.configs],
        "copied": answer.copied,
    }


def save_proposals(run: Run, answered: Sequence[tuple[Cell, dict[str, Any]]], model: str) -> pd.DataFrame:
    """Save the table `proposals` and, if the model gave any reasons, the table `reasoning`."""
    proposals = pd.DataFrame(_row(cell, transcript, model) for cell, transcript in answered)
    reasons = ["\n\n".join(reply["reasoning"] for reply in said["replies"]).strip() for _, said in answered]
    if any(reasons):  # quoted, so that each stays one line of text in a spreadsheet
        run.save_table("reasoning", proposals[CELL].assign(reasoning=list(map(json.dumps, reasons))))
    return run.save_table("proposals", proposals)


def _row(cell: Cell, transcript: dict[str, Any], model: str) -> dict[str, Any]:
    drawn, configs = transcript["replies"], transcript["configs"]
    return {
        "task": cell.task,
        "method": cell.method,
        "seed": cell.question.seed,
        "model": model,
        "status": "proposed" if len(configs) == ENSEMBLE_SIZE else "failed",
        "described": cell.question.name,
        "supports": json.dumps(transcript["supports"]),
        "supports_left_out": len(cell.question.supports) - len(transcript["supports"]),
        "draws": len(drawn),
        **{repair: transcript["repairs"].get(repair, 0) for repair in REPAIRS},
        "copied_share": transcript["copied"] / len(configs) if configs else None,
        "prompt_tokens": sum(reply["prompt_tokens"] for reply in drawn),
        "reply_tokens": sum(reply["reply_tokens"] for reply in drawn),
        # A server or a GPU uses none of this machine's CPU time, so the wall time counts instead.
        "seconds": sum(max(reply["cpu_seconds"], reply["seconds"]) for reply in drawn),
        "configs": json.dumps(configs),
    }


def entrants_of(proposals: pd.DataFrame) -> list[Entrant]:
    """A prompt that never gave ten configurations enters with none, and its blend has no score."""
    return [
        Entrant(row.task, row.method, row.seed, row.model, _configs(row), row.seconds)
        for row in proposals.itertuples()
    ]


def _configs(row: Any) -> list[Config]:
    return [Config(**config) for config in json.loads(row.configs)] if row.status == "proposed" else []


def meta_informed_cells(benchmark: Benchmark, proposals: pd.DataFrame | None = None) -> list[Cell]:
    """The Meta-Informed questions, by default notebook 05's, with exactly the supports that the model saw."""
    run = benchmark.run
    proposals = run.table(f"{NOTEBOOK}/proposals") if proposals is None else proposals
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
    """For each method, how many prompts failed, and the mean of every count."""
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
    return (
        groups.agg(prompts=("task", "size"), failed=("failed", "sum")).join(groups[means].mean().round(2)).T
    )


def saved_transcript(run: Run, cell: Cell) -> dict[str, Any]:
    """What `ask` saved of one exchange: the prompts, the replies and their repairs."""
    return json.loads(run.part_file("replies", cell.name).read_text("utf-8"))["result"]


def reasoning_text(run: Run, count: int = 3) -> str:
    """Each entered contestant's first reasons in each mode. None is picked for its content."""
    sections = [
        f"----- {row.model}: {row.method} on {row.task}, seed {row.seed} -----\n"
        + textwrap.fill(json.loads(row.reasoning), 110)
        for table in map(run.table, run.find_tables("contestants/*/reasoning"))
        for row in table[table["method"].isin(MODES)].groupby("method").head(count).itertuples()
    ]
    return printable("\n\n".join(sections)) or "No contestant that gives reasons has been entered."
