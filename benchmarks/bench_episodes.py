"""Episodes played side by side on the local back end, against one fresh request a trial."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from benchmarks.report import Report
from lib.llm import LLM, Reply, Request, open_llm
from lib.studies.meta_icl.bandit import game as bandit
from lib.studies.meta_icl.design import RELATED
from lib.studies.meta_icl.episodes import side_by_side
from lib.studies.meta_icl.functions import game as functions
from lib.studies.meta_icl.player import Dialogue, Player

MODEL = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
FRESH_REQUESTS = 5  # spread evenly over an episode, since the cost grows with the history
Exchanges = list[tuple[Request, Reply]]


def recorded(episode: Dialogue[Any]) -> Dialogue[Exchanges]:
    exchanges: Exchanges = []
    try:
        request = next(episode)
        while True:
            exchanges.append((request, (yield request)))
            request = episode.send(exchanges[-1][1])
    except StopIteration:
        return exchanges


def fresh_seconds(llm: LLM, history: Exchanges) -> float:
    """The mean time of a trial asked alone. A first token of its own keeps each from the cache."""
    step = len(history) // FRESH_REQUESTS
    started = time.perf_counter()
    for number, (request, _) in enumerate(history[step // 2 :: step]):
        llm.ask([replace(request, prompt=f"{number}\n{request.prompt}")])
    return (time.perf_counter() - started) / FRESH_REQUESTS


def measure(
    report: Report, name: str, script: Callable[[Player, Any], Dialogue[Any]], plans: Sequence[Any]
) -> None:
    with open_llm(MODEL) as llm:
        player = Player(llm)
        player.llm.ask([Request("Load the weights.", chat=False, max_tokens=2)])
        started = time.perf_counter()
        histories = list(side_by_side(player.llm, (recorded(script(player, plan)) for plan in plans)))
        seconds = (time.perf_counter() - started) / sum(map(len, histories))
        report.at_least(f"{name}, speed-up", fresh_seconds(player.llm, histories[0]) / seconds, 5, "x")
    processed = sum(reply.processed_tokens for history in histories for _, reply in history)
    written = sum(history[-1][1].prompt_tokens for history in histories)
    report.at_most(f"{name}, tokens processed for each token of history", processed / written, 1)


def main() -> None:
    report = Report("Episodes of the paper's length, with no probes")
    lines = functions.draw_plans(["linear"], 8, tasks=5, trials=5, probe_episodes=1, probe_points=2, seed=0)
    casinos = bandit.draw_plans(4, tasks=5, trials=10, probe_episodes=1, probe_samples=1, seed=0)
    lines = [replace(plan, probe_x=()) for plan in lines if plan.context == RELATED]
    casinos = [replace(plan, probe_draws=()) for plan in casinos if plan.context == RELATED]
    measure(report, "8 episodes of functions", functions.script, lines)
    measure(report, "4 episodes of the bandit", bandit.script, casinos)
    report.finish()


if __name__ == "__main__":
    main()
