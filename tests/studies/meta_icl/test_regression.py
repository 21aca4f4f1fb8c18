import numpy as np
import pandas as pd
import pytest

from lib.studies.meta_icl.regression import baselines, game, study
from lib.studies.meta_icl.regression.tables import prepare, read_tables
from lib.studies.parameters import ParameterError

TABLES = dict(zip("abc", np.random.default_rng(99).uniform(-1, 1, (3, 30, 6)).round(2), strict=True))
CLEAN = "x0,x1,x2,x3,x4,y\n0.1,0.2,0.3,0.4,0.5,0.6\n-1.0,0.0,0.25,1.0,0.5,-0.5\n"


@pytest.fixture
def raw():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 6)), columns=["a", "noise", "b", "c", "d", "more noise"])
    frame = frame.assign(sex=rng.choice(["f", "m"], 300), town=rng.choice(list("pqr"), 300), constant=1)
    frame["y"] = frame[["a", "b", "c", "d"]].sum(axis=1) + 2 * (frame["sex"] == "m")
    frame.loc[0, "noise"], frame.loc[1, "sex"], frame.loc[2, "town"] = np.nan, None, None
    return frame


def supplied(folder, text):
    (folder / "regression42").mkdir()
    (folder / "regression42/t.csv").write_bytes(text.encode())
    return read_tables("regression42", None, folder)["t"]


def test_preparation_keeps_complete_rows_and_the_five_best_features(raw):
    kept = raw.iloc[2:].assign(sex=raw["sex"] == "m")[["a", "b", "c", "d", "sex", "y"]].astype(float)
    expected = 2 * (kept - kept.min()) / (kept.max() - kept.min()) - 1
    assert prepare(raw, "y", "t") == pytest.approx(expected.to_numpy(), abs=0.00501)


def test_a_raw_file_is_prepared(raw, tmp_path):
    assert (supplied(tmp_path, raw.to_csv(index=False, na_rep="NA")) == prepare(raw, "y", "t")).all()


@pytest.mark.parametrize(
    "text", [CLEAN, "\ufeff" + CLEAN.replace("\n", ",\r\n") + ",,,,,,\r\n", CLEAN.replace(",", ", ")]
)
def test_a_prepared_file_is_used_as_it_is(tmp_path, text):
    assert supplied(tmp_path, text).tolist() == [[0.1, 0.2, 0.3, 0.4, 0.5, 0.6], [-1, 0, 0.25, 1, 0.5, -0.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(",", ";"), "comma-separated"),
        ("My table\n" + CLEAN, "no title"),
        (CLEAN.replace("0.25", "?"), r"row 2: '\?' in x2"),
        ("a,b,y\n1,2,3\n2,1,5\n", "2 usable features"),
        (CLEAN.split()[0], "no rows"),
        ("", "cannot be read"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"regression42/t.csv.*{cause}"):
        supplied(tmp_path, text)


def test_missing_tables_are_never_replaced_by_others(tmp_path):
    with pytest.raises(FileNotFoundError, match="suite: open"):
        read_tables("regression42", None, tmp_path)
    with pytest.raises(ParameterError, match="4 tasks need as many tables"):
        game.draw_plans(TABLES, episodes=2, tasks=4, trials=2, seed=0)


def test_the_authors_tables_give_their_baselines_errors(reference_data):
    tables = read_tables("regression42", None, reference_data)
    assert len(tables) == 42
    plans = game.draw_plans(tables, episodes=42 * 10, tasks=2, trials=5, seed=0)[2::3]
    for trial, published in ((0, 0.490), (4, 0.347)):
        rows = (plan.row(trial, baselines.predict("Bayesian ridge", plan, trial)) for plan in plans)
        errors = pd.Series(row["capped_error"] for row in rows)
        assert errors.mean() == pytest.approx(published, abs=3 * errors.sem())


def test_the_predicted_table_is_never_among_the_earlier_ones():
    for plan in game.draw_plans(TABLES, episodes=9, tasks=3, trials=4, seed=0):
        assert (plan.rows == TABLES[plan.table][plan.row_numbers]).all()
        assert not {*map(tuple, plan.earlier.reshape(-1, 6))} & {*map(tuple, TABLES[plan.table])}


def test_similarity_is_the_mean_rbf_kernel():
    plan = game.draw_plans(TABLES, episodes=2, tasks=3, trials=4, seed=0)[0]
    distances = ((plan.earlier[..., :5] - plan.rows[2, :5]) ** 2).sum(axis=-1)
    assert plan.similarity(2) == pytest.approx(np.exp(-distances / 5).mean(), abs=1e-4)


def test_wild_and_unparsed_answers_are_reported_and_no_data_is_saved(scripted, run):
    def rule(request):
        if request.chat:
            return '{"y": 0.5}'
        return " 30" if "Task 2" not in request.prompt else " [0.1"

    scripted(rule)
    plans = game.draw_plans(TABLES, episodes=2, tasks=2, trials=2, seed=0)
    study.run_episodes(run, [{"model": "m"}, {"model": "m", "chat": True}], plans, "open")
    trials = run.table("99_test/trials")
    errors, extremes = (
        make(trials).set_index(["agent", "context"]).sort_index() for make in (study.errors, study.extremes)
    )
    assert set(errors.loc[("m", "none"), "mean_capped_error"]) == {2}
    assert (errors.loc[("m", "none"), "mean_absolute_error"] >= 29).all()
    assert set(extremes.loc[("m", "none"), "extreme_percent"]) == {100}
    assert set(extremes.loc[("m", "related"), "unparsed"]) == {2}
    assert set(extremes.loc["m (chat)", "extreme_percent"]) == {0}
    assert set(trials.query("model.isna() and trial == 1")["prediction"]) == {0}
    assert set(trials.select_dtypes(float)) == {"prediction", "absolute_error", "capped_error", "similarity"}


def test_only_open_features_are_printed():
    prompt = game.earlier_tasks(game.draw_plans(TABLES, 2, 2, 2, seed=0)[0])
    assert game.redacted(prompt, "open") == prompt
    assert game.redacted(prompt, "regression42").count("x = [...], y =") == prompt.count("x = [") == 2
