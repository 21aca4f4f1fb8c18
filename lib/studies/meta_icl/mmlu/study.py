"""The MMLU experiment, and the tables made from its answers."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lib.studies.meta_icl import analysis
from lib.studies.meta_icl.design import NONE, RELATED, similarity_to_earlier
from lib.studies.meta_icl.episodes import play
from lib.studies.meta_icl.mmlu.game import META, PLAIN, Plan, script
from lib.studies.meta_icl.mmlu.questions import QuestionBank, Unavailable, read_bank
from lib.studies.meta_icl.mmlu.subjects import CATEGORY_OF, embed
from lib.studies.notebook import ROOT
from lib.studies.published_answers import published_answers
from lib.studies.run import MissingInput, Run

BY_CHARACTER, BY_PROBABILITY = "first character", "probability"


def find_bank(run: Run) -> QuestionBank | None:
    """The questions. If there are none it says how to supply them, and raises only for outputs/full."""
    run.watch(run.data / "mmlu")
    try:
        bank = read_bank(run.data / "mmlu")
    except Unavailable as error:
        remedy = (
            f"The folder {os.path.relpath(run.data / 'mmlu', ROOT)} is absent or empty, and {error}. Put the "
            "dev/ and test/ folders of MMLU's data (github.com/hendrycks/test) there, "
            f"and run {run.how_to_make(run.notebook)}."
        )
        if run.folders.published:
            raise MissingInput(remedy) from None
        print(f"MMLU was left out, and any earlier tables stay as they are. {remedy}")
        return None
    run.covers(bank.test)
    count = sum(map(len, bank.test.values()))
    print(f"{bank.source}: {len(bank.test)} subjects and {count:,} test questions.")
    return bank


def run_episodes(
    run: Run, models: Sequence[Mapping[str, Any]], plans: Sequence[Plan], embedding_model: str
) -> pd.DataFrame:
    """Save and return every answer, with the similarity of its subject to the earlier ones."""
    if published := published_answers(run, "answers"):
        return run.save_table("answers", published["answers"])
    vectors = embed(list(CATEGORY_OF), embedding_model)  # first, so that a wrong name fails early
    answers = play(run, models, script, plans)["answers"]
    names = answers["earlier_subjects"].fillna("").astype(str) + " " + answers["subject"]
    similarity = {
        key: similarity_to_earlier(np.array([vectors[name] for name in key.split()]))
        for key in names.unique()
    }
    category = answers["subject"].map(CATEGORY_OF)
    return run.save_table(
        "answers",
        answers.assign(category=category, similarity=names.map(similarity), embedding_model=embedding_model),
    )


def scored(answers: pd.DataFrame) -> pd.DataFrame:
    """Each answer twice, once for each way of scoring. `accuracy` is 100, 0, or empty where it has none.

    A reply that opens with no letter is wrong by its first character: that is the format's share in a gain.
    A server that reports no option's probability has given nothing to score.
    """
    ways = []
    for scoring, column in ((BY_CHARACTER, "written"), (BY_PROBABILITY, "likeliest")):
        given = answers[column]
        counts = ~answers["too_long"] if scoring == BY_CHARACTER else given.notna()
        accuracy = (100.0 * (given == answers["right_answer"])).where(counts)
        unparsed = given.isna() & ~answers["too_long"]
        ways.append(answers.assign(scoring=scoring, accuracy=accuracy, unparsed=unparsed))
    return pd.concat(ways, ignore_index=True)


def accuracies(answers: pd.DataFrame) -> pd.DataFrame:
    """The mean over questions, with its interval, and the paper's mean over subjects."""
    rows, by = scored(answers), ["scoring", "context", "shots"]
    table = analysis.summary(rows, "accuracy", by, unparsed=("unparsed", "sum"), too_long=("too_long", "sum"))
    subjects = rows.groupby(["agent", *by, "subject"])["accuracy"].mean()
    return table.join(subjects.groupby(["agent", *by]).mean().rename("mean_over_subjects"), on=["agent", *by])


def effects(answers: pd.DataFrame) -> pd.DataFrame:
    """The paper's "trial" is the number of solved examples of the question's own subject."""
    return analysis.per_agent(
        scored(answers[answers["context"] == META]).rename(columns={"shots": "trial"}),
        lambda group: analysis.effects(group, "accuracy", ["trial", "similarity"], standardise=True),
        ["scoring"],
    )


def gains(answers: pd.DataFrame) -> pd.DataFrame:
    """In percentage points, for each scoring and number of shots."""
    rows = scored(answers).replace({"context": {PLAIN: NONE, META: RELATED}})
    return analysis.per_agent(
        rows.assign(wrong=100 - rows["accuracy"]),
        lambda group: analysis.gains(group, "wrong", ["shots"]),
        ["scoring", "shots"],
    )
