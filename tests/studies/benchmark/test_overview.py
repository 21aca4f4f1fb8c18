import json
from dataclasses import replace

import pytest

from lib.studies import suites
from lib.studies.benchmark import overview
from lib.studies.parameters import read_parameters
from lib.studies.run import ROOT, MissingInput
from lib.tables.cells import is_categorical
from lib.tables.metadata import leaves
from tests.problems import table

MODE = "features.unique_values_per_categorical.mode"
WITH_BOTH_FILES = (
    "abalone attrition blueberry churn cirrhosis concrete_strength crab_age credit_fusion failure "
    "heat_flux_fi horses housing_california influencers loan_approval mercedes"
)


@pytest.mark.parametrize("name", WITH_BOTH_FILES.split())
def test_whole_file_metadata_equals_the_authors(name, reference_data):
    task = suites.suite("kaggle")[name]
    training = suites.read_training_file(task, reference_data)
    ours = dict(
        leaves(overview.whole_file_metadata(task, training, suites.read_test_file(task, reference_data)))
    )
    published = reference_data / "published_context" / task.label / "metadata.json"
    theirs = dict(leaves(json.loads(published.read_text())["dataset"]))
    if ours.get(MODE) != theirs.get(MODE):  # they break ties in no fixed way
        features = training.drop(columns=task.target)
        levels = [column.nunique(dropna=False) for _, column in features.items() if is_categorical(column)]
        assert levels.count(ours.pop(MODE)) == levels.count(theirs.pop(MODE))
    assert ours | {"name": task.label} == theirs


def test_absent_tasks_are_listed(run, capsys):
    parameters = read_parameters(ROOT / "params/quick/03_kaggle_metadata.yaml")
    run = replace(run, parameters=parameters | {"suite": "kaggle", "tasks": ["abalone", "media"]})
    with pytest.raises(MissingInput, match="make kaggle-data"):
        overview.define(run)
    (run.data / "kaggle/abalone").mkdir(parents=True)
    table("regression").rename(columns={"y": "Rings"}).to_csv(
        run.data / "kaggle/abalone/train.csv", index_label="id"
    )
    tasks = overview.task_table(overview.define(run))
    assert "Absent, and left out: media." in capsys.readouterr().out
    assert tasks["present"].tolist() == [True, False]
    assert tasks.loc[0, ["features", "rows_trained_on", "rows_held_out"]].tolist() == [3, 168, 72]
