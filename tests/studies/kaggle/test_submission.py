import io

import numpy as np
import pandas as pd
import pytest

from lib.ensemble.blending import blend
from lib.ensemble.space import Config
from lib.ensemble.trainer import Trainer
from lib.ensemble.workers import Workers
from lib.studies import suites
from lib.studies.kaggle.download import ROWS
from lib.studies.kaggle.submission import Competition
from tests.studies.kaggle import made_up

TASKS = suites.suite("kaggle")
WITHOUT_SAMPLE_OR_TEST = (
    "allstate attrition covertype heat_flux_fi insurance media mental_health molecules unknown_a"
)
MADE_UP = WITHOUT_SAMPLE_OR_TEST.split()
REAL = [name for name in TASKS if name not in MADE_UP]


def submission(competition, trees=12):
    config = Config("lgbm", {"n_estimators": trees, "learning_rate": 0.5, "min_data_in_leaf": 5})
    trials = Trainer(Workers(1)).train(competition.problem, [config])
    return pd.read_csv(io.BytesIO(competition.submission(blend(competition.problem, trials, 1).queries)))


def assert_right(task, table, ids, truth):
    assert table.iloc[:, 0].tolist() == ids.tolist()
    if task.name == "cirrhosis":
        assert table.iloc[:, 1:].idxmax(axis=1).tolist() == [f"Status_{label}" for label in truth]
        np.testing.assert_allclose(table.iloc[:, 1:].sum(axis=1), 1, atol=1e-6)
    elif task.name in ("horses", "covertype", "mental_health"):
        assert table.iloc[:, 1].astype(str).tolist() == truth.astype(str).tolist()
    elif task.kind == "binary":  # a probability of the label 1, and not the label
        assert table.iloc[:, 1].between(0, 1, inclusive="neither").all()
        np.testing.assert_allclose(table.iloc[:, 1], truth, atol=0.1)
    else:
        np.testing.assert_allclose(table.iloc[:, 1], truth, atol=1)


@pytest.mark.parametrize("name", TASKS)
def test_the_values_are_the_planted_answers(name, protocol, tmp_path):
    ids, truth = made_up.write(task := TASKS[name], tmp_path)
    competition = Competition.read(task, tmp_path, protocol)
    assert competition.problem.table.values.shape == (150, 2)  # no cap, no holdout and no id
    assert_right(task, submission(competition), ids, truth)


@pytest.mark.parametrize("name", MADE_UP)
def test_made_up_rows_with_the_real_columns_give_the_listed_header(name, protocol, reference_data, tmp_path):
    listed = pd.read_csv(reference_data / "kaggle/TASKS.tsv", sep="\t", index_col="task").loc[name]
    columns = dict(column.rsplit(":", 1) for column in listed["train_columns"].split(","))
    ids, truth = made_up.write(task := TASKS[name], tmp_path, columns=columns)
    table = submission(Competition.read(task, tmp_path, protocol))
    assert (task.source, ",".join(table.columns)) == (listed["slug"], listed["submission_columns"])
    assert_right(task, table, ids, truth)


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_real_files_give_the_header_and_ids_of_the_sample(name, protocol, reference_data):
    sample = pd.read_csv(reference_data / "kaggle" / name / "sample_submission.csv.gz")
    competition = Competition.read(task := TASKS[name], reference_data, protocol)
    table, problem = submission(competition, trees=3), competition.problem
    assert list(table) == list(sample)
    pd.testing.assert_series_equal(table.iloc[:, 0], sample.iloc[:, 0])
    assert [len(problem.target), len(table)] == ROWS[name]
    assert table.notna().all(axis=None)
    target = suites.read_training_file(task, reference_data)[task.target]
    if name == "horses":
        assert set(table["outcome"]) == {"lived", "died", "euthanized"}
    elif name == "cirrhosis":  # its sample holds each class's share
        np.testing.assert_allclose(table.iloc[:, 1:].mean(), sample.iloc[0, 1:], atol=0.03)
    else:
        assert table.iloc[:, 1].mean() == pytest.approx(target.mean(), rel=0.15)


def test_classes_that_are_not_the_competitions_are_refused(protocol, tmp_path):
    made_up.write(task := TASKS["cirrhosis"], tmp_path)
    file = tmp_path / "kaggle/cirrhosis/train.csv"
    file.write_text(file.read_text().replace(",CL", ",cl"))
    with pytest.raises(ValueError, match="Status_cl"):
        submission(Competition.read(task, tmp_path, protocol))
