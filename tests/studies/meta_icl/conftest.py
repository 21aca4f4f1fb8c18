import csv

import matplotlib.pyplot as plt
import pytest

from lib.studies import models
from tests.llm.scripted import Scripted


@pytest.fixture
def scripted(monkeypatch):
    """`scripted(rule)` stands in for every model, and returns the growing list of requests that reach it."""

    def install(rule):
        asked = []
        monkeypatch.setattr(models, "open_llm", lambda spec, store: Scripted(rule, store, asked, **spec))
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
