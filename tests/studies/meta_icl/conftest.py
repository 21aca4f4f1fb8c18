import csv

import matplotlib.pyplot as plt
import pytest

from lib.llm import LLM, Reply
from lib.llm.spec import LocalSpec
from lib.studies.meta_icl import player


class Scripted(LLM):
    """Replies with `rule(request)`: a text, or a text and the options' log-probabilities."""

    identity, context_tokens = "scripted", None

    def __init__(self, spec, store, rule, asked):
        super().__init__(LocalSpec(**spec), store, spec.get("batch_size", 4))
        self.rule, self.asked = rule, asked
        self.identity, self.context_tokens = [self.name, spec.get("revision")], spec.get("context_tokens")

    def count_tokens(self, text):
        return len(text)

    def close(self):
        pass

    def _prompt_tokens(self, request):
        return len(request.prompt)

    def _answer(self, requests):
        for key, request in requests.items():
            answer = self.rule(request)
            self.asked.append(request)
            text, scores = (answer, ()) if isinstance(answer, str) else answer
            yield self._keep(key, Reply(text, "", False, 1, 1, 1, 0.0, 0.0, tuple(scores)))


@pytest.fixture
def scripted(monkeypatch):
    """`scripted(rule)` stands in for every model, and returns the growing list of requests that reach it."""

    def install(rule):
        asked = []
        monkeypatch.setattr(player, "open_llm", lambda spec, store: Scripted(spec, store, rule, asked))
        return asked

    yield install
    plt.close("all")


@pytest.fixture
def write_quizzes():
    """Write sums in MMLU's layout: two subjects in each of two categories."""

    def write(folder, subjects=("astronomy", "machine_learning", "philosophy", "prehistory")):
        for split, numbers in (("dev", range(2)), ("test", range(2, 5))):
            (folder / split).mkdir(parents=True, exist_ok=True)
            for first, subject in enumerate(subjects):
                rows = [
                    [f"{first}+{n}?", *(first + n + slot - n % 4 for slot in range(4)), "ABCD"[n % 4]]
                    for n in numbers
                ]
                with (folder / split / f"{subject}.csv").open("w", newline="") as file:
                    csv.writer(file).writerows(rows)
        return folder

    return write
