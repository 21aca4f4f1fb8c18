"""Ask language models for each trial's penalty, one support set at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import pandas as pd

from lib.llm import LLM, PromptTooLong, Reply, Request, ask_in_groups
from lib.llm.spec import read_spec
from lib.store import digest
from lib.studies import record
from lib.studies.models import open_model
from lib.studies.progress import progress
from lib.studies.ridge import prompts, tasks
from lib.studies.ridge.trials import SupportSet, Trials
from lib.studies.run import Run

VERSION = 1
Setting = tuple[int, int, float]  # k, target, temperature


@dataclass(frozen=True)
class Decoding:
    temperatures: Sequence[float]
    max_tokens: int
    max_draws: int
    chat: bool

    def __post_init__(self) -> None:
        if not self.temperatures or min(self.temperatures) < 0:
            raise ValueError(f"temperatures must list numbers from 0 up, not {self.temperatures}.")
        if self.max_tokens < 1 or self.max_draws < 1:
            raise ValueError("max_tokens and max_draws must be at least 1.")

    def request(self, prompt: str, temperature: float, trial: Sequence[int]) -> Request:
        """`trial` is the run's seed, the support set, k and the target. It decides the sampling seed."""
        return Request(
            prompt,
            chat=self.chat,
            max_tokens=self.max_tokens,
            stop=() if self.chat else ("\n",),  # plain text would go on to invent another row
            temperature=temperature,
            # A server samples equal seeds alike, which would correlate the trials.
            seed=int(digest(*trial, float(temperature))[:7], 16),
        )


def ask_models(
    run: Run, specs: Sequence[Mapping[str, Any]], trials: Trials, decoding: Decoding
) -> list[pd.DataFrame]:
    """Each model's scored trials. A model is closed before the next one is opened."""
    names = [read_spec(spec).label for spec in specs]  # checks every entry before any model runs
    if len(set(names)) < len(names):
        raise ValueError(f"llms names a model twice, so their rows could not be told apart: {names}.")

    def ask(spec: Mapping[str, Any]) -> pd.DataFrame:
        with open_model(run, spec) as llm:
            return ask_model(run, llm, trials, decoding)

    return ask_in_groups(ask, specs)


def ask_model(run: Run, llm: LLM, trials: Trials, decoding: Decoding) -> pd.DataFrame:
    parts, tokens = [], Counter[str]()
    sets = progress(trials.sets, f"{llm.name}, support sets begun", len(trials.sets))
    answered = ask_in_groups(lambda support: _part(run, llm, support, trials, decoding), sets)
    for support, part in zip(trials.sets, answered, strict=True):
        rows = pd.DataFrame(part["columns"], index=_trials_of(support, trials, decoding))
        parts.append(rows.assign(support_set=support.number))
        tokens.update(part["tokens"])
    table = trials.score(pd.concat(parts).reset_index()).assign(method="LLM", model=llm.name)
    # Not in the table, since what a cache held depends on where a run was interrupted.
    print(f"{llm.name} processed {tokens['processed']:,} of its prompts' {tokens['prompt']:,} tokens.")
    if too_long := sorted(set(table.loc[table["status"] == "too long", "k"])):
        print(f"{llm.name}: k = {', '.join(map(str, too_long))} does not fit its context, and is left out.")
    return table


def first_requests(support: SupportSet, trials: Trials, decoding: Decoding) -> dict[Setting, Request]:
    """Each trial's first draw. Smaller k come first, since their prompts are prefixes of the larger ones."""
    texts = {k: _prompts(support, k, trials, decoding.chat) for k in trials.ks}
    return {
        (k, target, temperature): decoding.request(
            texts[k][target], temperature, (trials.seed, support.number, k, target)
        )
        for k, target, temperature in _trials_of(support, trials, decoding)
    }


def example_prompts(trials: Trials, chat: bool) -> list[str]:
    """The first target's prompt at each k."""
    return [_prompts(trials.sets[0], k, trials, chat)[0] for k in trials.ks]


def _prompts(support: SupportSet, k: int, trials: Trials, chat: bool) -> list[str]:
    return prompts.write_prompts(support.solved[:k], support.best[:k], support.targets, trials.grid, chat)


def _trials_of(support: SupportSet, trials: Trials, decoding: Decoding) -> pd.MultiIndex:
    temperatures = sorted({float(temperature) for temperature in decoding.temperatures})
    cells = product(trials.ks, range(len(support.targets)), temperatures)
    return pd.MultiIndex.from_tuples(list(cells), names=["k", "target", "temperature"])


def _part(run: Run, llm: LLM, support: SupportSet, trials: Trials, decoding: Decoding) -> dict[str, Any]:
    name = f"{llm.name.replace('/', '--')}/{support.number}"
    shown = [support.solved, support.best, support.targets, trials.ks, trials.grid, trials.seed]
    code = record.version(__name__, prompts.__name__, tasks.__name__)
    stamp = [code, llm.identity, llm.context_tokens, decoding, shown]
    return run.load_part(name, stamp) or run.save_part(name, stamp, _answer(llm, support, trials, decoding))


def _answer(llm: LLM, support: SupportSet, trials: Trials, decoding: Decoding) -> dict[str, Any]:
    """The columns of one support set's trials, and the prompt tokens that they took."""
    requests = first_requests(support, trials, decoding)
    replies: dict[Setting, list[Reply]] = {trial: [] for trial in requests}
    choices: dict[Setting, int] = {}
    waiting = requests
    for draw in range(decoding.max_draws):
        drawn = _ask_what_fits(
            llm, {trial: replace(each, seed=each.seed + draw) for trial, each in waiting.items()}
        )
        for trial, reply in drawn.items():
            replies[trial].append(reply)
            if (penalty := prompts.read_penalty(reply, trials.grid)) is not None:
                choices[trial] = int(tasks.snap(penalty, trials.grid))
        # At temperature 0 another draw would say the same.
        waiting = {
            trial: requests[trial] for trial in drawn if trial not in choices and requests[trial].temperature
        }
    columns = {
        "status": [
            "ok" if trial in choices else "invalid" if replies[trial] else "too long" for trial in requests
        ],
        "choice": [choices.get(trial) for trial in requests],
        "draws": [len(drawn) for drawn in replies.values()],
        # Quoted, so that a reply stays one line of text in a CSV file or a spreadsheet.
        "reply": [repr(drawn[-1].text) if drawn else None for drawn in replies.values()],
    }
    every = [reply for drawn in replies.values() for reply in drawn]
    tokens = {
        "prompt": sum(reply.prompt_tokens for reply in every),
        "processed": sum(reply.processed_tokens for reply in every),
    }
    return {"columns": columns, "tokens": tokens}


def _ask_what_fits(llm: LLM, requests: dict[Setting, Request]) -> dict[Setting, Reply]:
    """Drop the largest k until the rest fit. Some servers reveal their context length only by an error."""
    while requests:
        try:
            return dict(zip(requests, llm.ask(requests.values()), strict=True))
        except PromptTooLong:
            largest = max(k for k, _, _ in requests)
            requests = {trial: request for trial, request in requests.items() if trial[0] < largest}
    return {}
