import re
from collections import Counter

import huggingface_hub
import numpy as np
import pandas as pd
import pytest

from lib.studies.meta_icl.mmlu import figures, game, study
from lib.studies.meta_icl.mmlu.questions import MultipleChoice, read_bank, read_questions
from lib.studies.meta_icl.mmlu.subjects import CATEGORY_OF
from lib.studies.parameters import ParameterError

SIZES = {
    "subjects": "all",
    "questions": None,
    "shots": [0, 1],
    "earlier_subjects": 1,
    "examples": 2,
    "seed": 0,
}
CLEAN = '"Which planets\nhave rings?",None,NA,007,"Saturn, for one",D\n'


@pytest.fixture
def bank(write_quizzes, run, monkeypatch):
    monkeypatch.setattr(study, "embed", lambda names, model: dict(zip(names, np.eye(57), strict=True)))
    return read_bank(write_quizzes(run.data / "mmlu"))


def solve(request):
    """It always knows the answer, and writes it as a letter only once it has seen that done."""
    first, second = re.findall(r"(\d)\+(\d)\?", request.prompt)[-1]
    right = re.findall(rf"([A-D])\. {int(first) + int(second)}\n", request.prompt)[-1]
    text = f" {right}" if request.prompt.count("Answer:") > 1 else " It"
    return text, [0.0 if option == f" {right}" else -9.0 for option in request.options]


def test_the_real_files_are_read_whole(reference_data):
    bank = read_bank(reference_data / "mmlu")
    questions = [question for subject in bank.test.values() for question in subject]
    assert (len(bank.test), len(questions)) == (57, 14042)
    assert set(bank.test) == set(CATEGORY_OF)
    assert all(all(question.options) for question in questions)
    assert sum("None" in question.options for question in questions) == 10
    plans = game.draw_plans(bank, "STEM", 38, [0, 1, 2], 2, 3, seed=0)
    assert list(Counter(plan.own.subject for plan in plans).values()) == [2] * 19


@pytest.mark.parametrize("text", [CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,,\r\n"])
def test_every_option_stays_text(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    expected = MultipleChoice("Which planets\nhave rings?", ("None", "NA", "007", "Saturn, for one"), "D")
    assert read_questions(tmp_path / "a.csv") == [expected]


@pytest.mark.parametrize(
    "text", ["question,A,B,C,D,answer\n" + CLEAN, "1+1?;1;2;3;4;B\n", "1+1?,1,2,3,4,1\n"]
)
def test_another_layout_is_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=r"a\.csv, row 1"):
        read_questions(tmp_path / "a.csv")


def test_the_archives_file_names_are_known_and_a_half_copied_folder_is_an_error(bank, run):
    folder = run.data / "mmlu"
    for file in list(folder.glob("*/*.csv")):
        file.rename(file.with_stem(f"{file.stem}_{file.parent.name}"))
    assert read_bank(folder) == bank
    (folder / "dev/astronomy_dev.csv").unlink()
    with pytest.raises(ValueError, match="astronomy in both"):
        study.find_bank(run)


def test_the_hubs_layout_gives_the_same_questions(bank, tmp_path, monkeypatch):
    (tmp_path / "all").mkdir()
    for split in ("dev", "test"):
        pd.DataFrame(
            {"question": q.text, "subject": subject, "choices": q.options, "answer": "ABCD".index(q.answer)}
            for subject, questions in getattr(bank, split).items()
            for q in questions
        ).to_parquet(tmp_path / f"all/{split}-00000-of-00001.parquet")
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *names: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url, timeout: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda repository, file, **_: tmp_path / file)
    fetched = read_bank(tmp_path / "absent")
    assert (fetched.dev, fetched.test, fetched.source) == (bank.dev, bank.test, "cais/mmlu")


def test_each_context_holds_the_right_examples_and_never_the_answer(bank):
    bank.test["astronomy"].append(bank.test["astronomy"][0])
    plans = game.draw_plans(bank, **SIZES)
    assert len({(plan.own.subject, plan.row_number) for plan in plans}) == 13
    for plan in plans:
        for context, solved in {"plain": 1, "meta": 3, "unrelated": 3, "matched": 3}.items():
            text = game.prompt(plan.sections(context, 1), plan.question)
            assert len(re.findall("Answer: [A-D]", text)) == solved
            assert text.count(plan.question.text) == 1 and text.endswith("Answer:")
        (meta,), (unrelated,) = plan.earlier["meta"], plan.earlier["unrelated"]
        assert meta.subject != plan.own.subject
        assert CATEGORY_OF[meta.subject] == CATEGORY_OF[plan.own.subject] != CATEGORY_OF[unrelated.subject]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"subjects": "stem"}, "STEM"), ({"shots": [3]}, "at most 2"), ({"earlier_subjects": 2}, "has 1")],
)
def test_bad_sizes_are_named(bank, change, cause):
    with pytest.raises(ParameterError, match=cause):
        game.draw_plans(bank, **SIZES | change)


def test_a_gain_of_format_alone_is_told_from_learning(bank, scripted, run):
    scripted(solve)
    study.run_episodes(run, [{"model": "m"}], game.draw_plans(bank, **SIZES), "embedder")
    answers = run.table("99_test/answers")
    gains = study.gains(answers).query("estimate != 0")
    assert gains[["scoring", "shots", "gain", "estimate"]].to_numpy().tolist() == [
        ["first character", 0, "total", 100],
        ["first character", 0, "format", 100],
    ]
    wrong = study.accuracies(answers).query("accuracy < 100")
    assert wrong[["context", "shots", "accuracy", "unparsed"]].to_numpy().tolist() == [["plain", 0, 0, 12]]
    assert set(answers.query("context == 'meta'")["similarity"]) == {-1.4142}
    assert len(figures.plot_accuracy(answers).axes) == 4
    assert not any("?" in file.read_text() for file in run.outputs.rglob("*.*"))  # no question is saved


def test_a_prompt_that_does_not_fit_is_counted_and_not_scored(bank, scripted, run):
    scripted(solve)
    plans = game.draw_plans(bank, **SIZES | {"shots": [1]})
    answers = study.run_episodes(run, [{"model": "m", "context_tokens": 170}], plans, "embedder")
    table = study.accuracies(answers).query("scoring == 'first character'").set_index("context")
    assert table.loc["plain", ["accuracy", "too_long"]].tolist() == [100, 0]
    assert table.loc["meta", ["episodes", "too_long", "unparsed"]].tolist() == [0, 12, 0]


def test_the_mean_over_subjects_weighs_them_equally():
    answers = pd.DataFrame({"episode": range(4), "subject": list("aaab"), "written": list("AAAB")}).assign(
        likeliest=None, right_answer="A", too_long=False, context="plain", shots=0, agent="m", model="m"
    )
    by_character, by_probability = study.accuracies(answers).itertuples()
    assert (by_character.accuracy, by_character.mean_over_subjects) == (75, 50)
    assert np.isnan(by_probability.accuracy) and by_probability.unparsed == 4
