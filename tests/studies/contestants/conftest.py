import shutil
from dataclasses import replace

import pytest
import yaml

from lib.store import Store
from lib.studies import suites
from lib.studies.benchmark import baselines, context, overview, prompting, scoring
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.contestants import own_benchmark
from lib.studies.contestants.settings import read_contestant
from lib.studies.run import ROOT, Run
from tests.problems import table

TASKS = ["abalone", "blueberry", "crab_age"]
CHANGES = {
    "03_kaggle_metadata": dict(suite="kaggle", tasks=TASKS, folds=2, cost_limit=0.03, blend_steps=5),
    "04_context_blends": dict(trials=9, batch=3, field_size=9),
    "05_llm_prompting": dict(seeds=1, supports=1),
}


@pytest.fixture(scope="package")
def baseline_run(tmp_path_factory):
    """The profile "tiny": three made-up challenges, their Context Blends and one search."""
    root = tmp_path_factory.mktemp("tiny")
    shutil.copytree(ROOT / "params/quick", root / "params/tiny")
    for notebook, changes in CHANGES.items():
        file = root / f"params/tiny/{notebook}.yaml"
        file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | changes))
    run = Run("contestants", "tiny", root / "outputs", root / "data", Store(root / "cache"))
    for seed, task in enumerate(suites.select("kaggle", TASKS)):
        (folder := suites.folder_of(task, run.data)).mkdir(parents=True)
        frame = table("regression", 100, seed).rename(columns={"y": task.target})
        frame.to_csv(folder / "train.csv", index_label="id")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKERS", "1")
        patch.setattr(own_benchmark, "ROOT", root)
        protocol = own_benchmark.of_profile("tiny", "03_kaggle_metadata")
        overview.define(replace(run, notebook="03_kaggle_metadata", parameters=protocol))
        context.search_all(Benchmark.open(replace(run, notebook="04_context_blends")), 9, 3, 9, None)
        benchmark = Benchmark.open(replace(run, notebook="07_baselines"))
        cells = prompting.cells_of(benchmark, None, ["Meta-Informed"], 1, 1)
        searches = [each for each in baselines.searches(cells, 0.5, [], []) if each.method == "LGBM-Hyperopt"]
        scoring.score_all(benchmark, baselines.context_draws(cells) + searches)
        yield run


@pytest.fixture
def base(baseline_run, tmp_path):
    shutil.copytree(baseline_run.outputs, tmp_path / "outputs")
    return replace(baseline_run, outputs=tmp_path / "outputs")


@pytest.fixture
def contestant(tmp_path):
    def contestant(**settings):
        (file := tmp_path / "mine.yaml").write_text(yaml.safe_dump({"name": "mine"} | settings))
        return read_contestant(file)

    return contestant
