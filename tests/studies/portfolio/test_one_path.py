import numpy as np
import pandas as pd
import pytest

from lib import cli
from lib.automl.proposals import Proposals
from lib.automl.training import BLEND_STEPS
from lib.ensemble.blending import blend
from lib.studies import suites
from lib.studies.benchmark.protocol import Benchmark, Protocol, split_rows
from lib.studies.parameters import read_parameters
from lib.studies.portfolio import entrants
from lib.studies.run import ROOT
from tests.problems import table


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_the_benchmark_and_the_command_predict_alike_from_one_list(kind, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORKERS", "1")
    (rows := table(kind)).to_csv("all.csv", index=False)
    settings = read_parameters(ROOT / "params/quick/03_kaggle_metadata.yaml")
    protocol = Protocol(**settings | {"folds": 2, "repeats": 1, "blend_steps": BLEND_STEPS})
    task = suites.own_task({"file": tmp_path / "all.csv", "target": "y"})
    benchmark = Benchmark(run, protocol, [task])
    problem, [entrant] = benchmark.split(task.name).problem, entrants.tuned(benchmark)
    with benchmark.trainer() as trainer:
        trials = trainer.train(problem, entrant.configs)
        expected = blend(problem, trials, protocol.blend_steps, smooth=True).queries

    training, held_out = split_rows(len(rows), protocol)
    rows.iloc[training].assign(fold=problem.folds[0]).to_csv("train.csv", index=False)
    rows.iloc[held_out].to_csv("test.csv", index=False)
    (tmp_path / "list.json").write_text(Proposals("given", entrant.configs).as_reply())
    line = "fit train.csv --target y --fold fold --configs list.json --no-portfolio --out m.mb"
    assert cli.run(cli.parse(line.split())) == 0
    assert (
        cli.run(
            cli.parse(["predict", "m.mb", "test.csv", "--out", "p.csv", *["--proba"] * (kind == "binary")])
        )
        == 0
    )
    np.testing.assert_allclose(pd.read_csv("p.csv").squeeze(), expected, rtol=1e-5, atol=1e-6)
