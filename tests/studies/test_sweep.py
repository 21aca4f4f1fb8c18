import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from lib.studies import make, sweep
from lib.studies.parameters import ParameterError
from lib.studies.run import ROOT, Run
from lib.studies.sweep_plan import Plan, SweepError, read_plan
from lib.studies.sweep_tables import gather, pair

EXAMPLES = ROOT / "params/sweeps"
CHAIN = {
    "notebooks": ["05_llm_prompting", "06_blending"],
    "cross": {"seeds": [1, 2, 3]},
    "collect": "06_blending/scores",
}


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    for variable in ("OUTPUT_DIR", "CACHE_DIR", "DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    return tmp_path / "OUTPUT_DIR"


@pytest.mark.parametrize("profile", ["quick", "full", "paper"])
@pytest.mark.parametrize("file", sorted(EXAMPLES.iterdir()), ids=lambda file: file.stem)
def test_the_examples_fit_their_notebooks(file, profile):
    plan = read_plan(file)
    points = plan.points(profile)
    assert len({point.name for point in points}) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cross": {"seedz": [1]}}, "Did you mean 'seeds'"),
        ({"cross": {"temperature": [1.0, "1e-3"]}}, "wrong type"),
        ({"cross": {"seeds": 1}}, "cross: seeds: .* list"),
        ({"cross": {"seeds": []}}, "at least 1"),
        ({"cross": {"seeds": [1, 1]}}, "twice"),
        ({"fixed": {"seeds": 1}}, "both fixed and crossed"),
        ({"fixed": {"profile": "full"}}, "PROFILE"),
        ({"needs": ["clean-cache"]}, "no notebook 'clean-cache'"),
        ({"notebooks": ["06_blending", "05_llm_prompting"]}, "order"),
        ({"collect": "04_context_blends/scores"}, "collect"),
        ({"paired": {"value": "loss", "compare": ["llm"], "unit": "task"}}, "two values"),
        ({"crosses": {}}, "crosses"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(tmp_path, change, message):
    (file := tmp_path / "bad.yaml").write_text(yaml.safe_dump(CHAIN | change))
    with pytest.raises((SweepError, ParameterError), match=message):
        read_plan(file).points("quick")


def test_a_chain_outlives_a_failure_resumes_and_notices_new_inputs(outputs, monkeypatch):
    calls, failing = [], {2}

    def run_notebook(folders, notebook, errors):
        seeds = folders.parameters("05_llm_prompting")["seeds"]
        calls.append((notebook[:2], seeds))
        if notebook == "06_blending" and seeds in failing:
            raise make.Stopped("no memory")
        parameters = folders.parameters(notebook)
        run = Run(notebook, "quick", folders.outputs, folders.data, parameters=parameters, base=folders.base)
        run.has_table("04_context_blends/scores")
        run.save_table("scores", pd.DataFrame({"task": ["NA"], "seeds": "own", "loss": seeds / 10}))
        run.finish()

    def again():
        calls.clear()
        return sweep.sweep(Plan(**CHAIN), "chain", "quick")

    monkeypatch.setattr(make, "run_notebook", run_notebook)
    assert again()["status"].tolist() == ["done", "failed", "done"]
    results = pd.read_csv(outputs / "sweeps/chain/results.csv", keep_default_na=False)
    assert results[["seeds", "task", "seeds_in_table", "loss"]].to_numpy().tolist() == [
        [1, "NA", "own", 0.1],
        [3, "NA", "own", 0.3],
    ]
    failing.clear()
    assert set(again()["status"]) == {"done"} and calls == [("06", 2)]
    assert [path.name for path in outputs.iterdir()] == ["sweeps"]

    (earlier := outputs / "tables/04_context_blends").mkdir(parents=True)
    (earlier / "scores.csv").write_text("loss")
    again()
    assert len(calls) == 6


def scores(plan, losses):
    """Made-up tables of 06: `losses` has a task in each row and a seed in each column."""
    tables = []
    for point, values in zip(plan.points("quick"), losses, strict=False):
        rows = [(task, seed, "Zero-Shot", loss) for (task, seed), loss in np.ndenumerate(values)]
        rows += [(task, 0, "Context Blends", 1.0) for task in range(len(values))]
        tables.append((point, pd.DataFrame(rows, columns=["task", "seed", "method", "relative_loss"])))
    return gather(tables)


def test_the_llm_example_pairs_formats_and_models_by_task():
    plan, losses = read_plan(EXAMPLES / "llm_by_format.yaml"), np.random.default_rng(0).random((4, 5, 2))
    losses[1, 0, 1] = np.nan
    paired = pair(scores(plan, losses).sample(frac=1, random_state=0), plan, plan.paired)
    paired = paired.sort_values(["compared", "llm", "metadata_format"])
    assert paired["metadata_format"].tolist() == ["json", "markdown", "markdown", "markdown"]
    for row, (first, second) in zip(paired.itertuples(), [(2, 0), (3, 1), (1, 0), (3, 2)], strict=True):
        differences = np.nanmean(losses[first] - losses[second], axis=1)
        assert (row.difference, row.p) == pytest.approx(
            (differences.mean(), stats.ttest_1samp(differences, 0).pvalue)
        )
        assert (row.pairs, row.unpaired) == (5, int(1 in (first, second)))
        assert row.mean - row.reference_mean == pytest.approx(row.difference)


def test_a_failed_point_leaves_its_partners_unpaired():
    plan = read_plan(EXAMPLES / "llm_by_format.yaml")
    paired = pair(scores(plan, np.ones((3, 5, 1))), plan, plan.paired)
    assert paired[["pairs", "unpaired"]].to_numpy().tolist() == [[5, 0], [0, 5], [5, 0], [0, 5]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"match": []}, "tells them apart"),
        ({"value": "los"}, "'los'"),
        ({"where": {"method": "x"}}, "No row"),
    ],
)
def test_pairs_that_cannot_be_formed_are_refused(change, message):
    plan = read_plan(EXAMPLES / "llm_by_format.yaml")
    with pytest.raises(SweepError, match=message):
        pair(scores(plan, np.ones((4, 3, 2))), plan, plan.paired.model_copy(update=change))


@pytest.mark.slow
def test_a_real_sweep_reports_its_failed_point(outputs, tmp_path):
    plan = {
        "notebooks": ["02_qwen_sweep"],
        "fixed": {"llms": [], "ks": [2]},
        "cross": {"support_sets": [0, 2]},
        "collect": "02_qwen_sweep/regrets",
    }
    (file := tmp_path / "sets.yaml").write_text(yaml.safe_dump(plan))
    done = subprocess.run(
        [sys.executable, "-m", "lib.studies.sweep", file], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 1 and "1 of 2 points failed" in done.stderr and "at least 1" in done.stderr
    results = pd.read_csv(outputs / "sweeps/sets/results.csv")
    assert results[["support_sets", "n"]].to_numpy().tolist() == [[2, 2]] * 4
