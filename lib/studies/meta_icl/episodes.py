"""Play many episodes in batches, and checkpoint them under the run's parts/.

A *history* is one growing prompt. A *plan* is a dataclass that holds all of its random draws, and a *script*
is the generator that plays a plan with a model.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any, TypeVar

import pandas as pd

from lib.llm import LLM, Request
from lib.store import digest
from lib.studies.meta_icl.design import Row, distinct
from lib.studies.meta_icl.player import Dialogue, Player, open_player
from lib.studies.progress import progress
from lib.studies.record import version
from lib.studies.run import Run

T = TypeVar("T")
Plan = TypeVar("Plan")
Records = dict[str, list[Row]]  # one history's rows, by table
Tables = dict[str, pd.DataFrame]
Script = Callable[[Player, Plan], Dialogue[Records]]

VERSION = 1  # of how every game is played: this module, player.py and design.py
PLANS_IN_A_PART = 60


def side_by_side(llm: LLM, episodes: Iterable[Dialogue[T]]) -> Iterator[T]:
    """Each episode's result, in order. `llm.batch_size` of them are under way at a time."""
    waiting = enumerate(episodes)
    asking: dict[int, tuple[Dialogue[T], Request]] = {}
    finished: dict[int, T] = {}

    def advance(index: int, episode: Dialogue[T], reply: Any) -> None:
        try:
            asking[index] = episode, episode.send(reply)
        except StopIteration as end:
            asking.pop(index, None)
            finished[index] = end.value

    due = 0
    while True:
        while len(asking) < llm.batch_size and (fresh := next(waiting, None)):
            advance(*fresh, None)
        while due in finished:
            yield finished.pop(due)
            due += 1
        if not asking:
            return
        replies = llm.ask([request for _, request in asking.values()])
        for (index, (episode, _)), reply in zip(list(asking.items()), replies, strict=True):
            advance(index, episode, reply)


def play(
    run: Run, models: Sequence[Mapping[str, Any]], script: Script[Plan], plans: Sequence[Plan]
) -> Tables:
    """Every model plays every plan. The rows gain `agent`, a short label, and `model`."""
    with ExitStack() as stack:  # a faulty entry is found now, not after the others have run for hours
        distinct(models=[stack.enter_context(open_player(run, spec)).agent for spec in models])
    results = []
    for spec in models:
        with open_player(run, spec) as player:
            results.append(_play_model(run, player, script, plans))
    return joined(results)


def _play_model(run: Run, player: Player, script: Script[Plan], plans: Sequence[Plan]) -> Tables:
    llm, steps = player.llm, version(__name__, script.__module__, "lib.llm")

    def compute(todo: Sequence[Plan]) -> Iterator[Records]:
        return side_by_side(llm, (script(player, plan) for plan in todo))

    stamp = [llm.identity, llm.uses_schema, llm.context_tokens, player.chat, steps]
    tables = in_parts(run, player.agent, plans, compute, stamp)
    return {name: table.assign(agent=player.agent, model=llm.name) for name, table in tables.items()}


def in_parts(
    run: Run,
    label: str,
    plans: Sequence[Plan],
    compute: Callable[[Sequence[Plan]], Iterable[Records]],
    stamp: Any,
) -> Tables:
    """The rows of all `plans`. Only the plans that have no checkpoint go to `compute`."""
    blocks = {
        f"{digest(label)[:8]}_{start // PLANS_IN_A_PART:04}": plans[start : start + PLANS_IN_A_PART]
        for start in range(0, len(plans), PLANS_IN_A_PART)
    }
    parts = {name: run.load_part(name, [stamp, block]) for name, block in blocks.items()}
    missing = {name: block for name, block in blocks.items() if parts[name] is None}
    todo = [plan for block in missing.values() for plan in block]
    arriving = progress(compute(todo), f"{label}, histories", len(todo))
    for name, block in missing.items():
        # Store each table as one JSON string, since the indented file would have a line for each cell.
        tables = tabulated(islice(arriving, len(block)))
        packed = {key: table.to_json(orient="split", index=False) for key, table in tables.items()}
        parts[name] = run.save_part(name, [stamp, block], packed)
    return joined([{key: _unpacked(text) for key, text in part.items()} for part in parts.values()])


def _unpacked(text: str) -> pd.DataFrame:
    table = json.loads(text)
    rows = [[float("nan") if cell is None else cell for cell in row] for row in table["data"]]
    return pd.DataFrame(rows, columns=table["columns"])


def tabulated(histories: Iterable[Records]) -> Tables:
    rows: Records = {}
    for records in histories:
        for name, more in records.items():
            rows.setdefault(name, []).extend(more)
    return {name: pd.DataFrame(found) for name, found in rows.items() if found}


def joined(results: Sequence[Tables]) -> Tables:
    names = dict.fromkeys(name for tables in results for name in tables)
    return {
        name: pd.concat([tables[name] for tables in results if name in tables], ignore_index=True)
        for name in names
    }
