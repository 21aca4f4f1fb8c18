"""Play one plan with one model, and keep every prompt and reply for a reader to look at."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lib.llm import Reply, Request
from lib.studies.meta_icl.episodes import Plan, Script, tabulated
from lib.studies.meta_icl.player import open_player
from lib.studies.run import Run


@dataclass(frozen=True)
class Episode:
    agent: str
    exchanges: list[tuple[Request, Reply]]
    rows: pd.DataFrame  # the scored answers

    def transcript(self) -> str:
        """The last prompt, which holds the whole history, with each reply beside the line it answers."""
        lines = self.exchanges[-1][0].prompt.split("\n")
        replies = {
            request.prompt.count("\n"): reply.text
            for request, reply in self.exchanges
            if request.temperature == 0  # the others probe the prior, and are no part of the history
        }
        width = max(len(lines[number]) for number in replies)
        for number, text in replies.items():
            lines[number] = f"{lines[number]:{width}}  <- {self.agent} wrote {text!r}"
        return "\n".join(lines)


def play_one(run: Run, spec: Mapping[str, Any], script: Script[Plan], plan: Plan) -> Episode:
    """Its replies are stored, so the full run does not ask for them again."""
    exchanges: list[tuple[Request, Reply]] = []
    with open_player(run, spec) as player:
        dialogue = script(player, plan)
        try:
            request = next(dialogue)
            while True:
                (reply,) = player.llm.ask([request])
                exchanges.append((request, reply))
                request = dialogue.send(reply)
        except StopIteration as end:
            scored, *_probes = tabulated([end.value]).values()
        return Episode(player.agent, exchanges, scored.assign(agent=player.agent))
