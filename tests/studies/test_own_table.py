import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import lib
from lib.studies import own_table
from lib.studies.run import ROOT
from tests.automl.fixtures import fitted
from tests.problems import table


def test_held_back_rows_are_the_latest_or_whole_groups():
    frame = pd.DataFrame({"shop": np.arange(100) % 10, "day": np.arange(100)[::-1]})
    assert own_table.hold_back(frame, 0.2, None, "day", 0)[1]["day"].tolist() == list(range(99, 79, -1))
    train, new = own_table.hold_back(frame, 0.2, "shop", None, 0)
    assert len(new) == 20 and not set(train["shop"]) & set(new["shop"])
    assert (
        own_table.hold_back(frame.assign(shop=frame.index % 4), 0.2, "shop", None, 0)[1]["shop"].nunique()
        == 1
    )
    assert len(own_table.hold_back(frame.assign(day=frame.index // 50), 0.2, None, "day", 0)[1]) == 50


def test_a_file_is_found_beside_the_notebook_or_in_the_repository():
    for name in ("00_your_own_table.ipynb", "notebooks/00_your_own_table.ipynb", "README.md"):
        assert own_table.table_file(None, name).is_file()


def test_each_table_and_target_has_a_folder_of_its_own(run):
    files = ("a/train.csv", "b/train.csv", "sales.2023.csv.gz", "sales.2024.csv.gz")
    names = [own_table.files(run, ROOT / file, "y").name for file in files]
    assert names == ["a_train-y", "b_train-y", "sales_2023-y", "sales_2024-y"]


@pytest.mark.parametrize("kind", ["regression", "multiclass"])
def test_the_members_add_up_to_the_blend_and_the_conclusion_follows_the_test_rows(kind):
    frame = table(kind).assign(shop=np.arange(240) % 4)
    model, new = fitted(frame[:160], ("lgbm", "xgboost")), frame[160:]
    assert own_table.members(model, new[:1])["product"].iloc[-1] == pytest.approx(
        model.outputs(new[:1]).max()
    )
    assert "and shows that it beats" in own_table.conclusion(model, new, None, None, 0)
    unrelated = new.assign(y=new["y"].to_numpy()[::-1])
    assert "does not show" in own_table.conclusion(model, unrelated, None, None, 0)
    assert "With only 4 test groups" in own_table.conclusion(model, new, None, "shop", 0)


@pytest.mark.slow
def test_the_notebook_runs_on_a_users_file(run_notebook, tmp_path):
    frame = table("binary").assign(shop=np.arange(240) // 4, id=range(240))
    pd.concat([frame, frame[:3].assign(y=None)]).to_csv(
        file := tmp_path / "mine.csv", index=False, sep=";", decimal=","
    )
    given = dict(path=str(file), target="y", drop=["id"], metric="f1", group="shop", folds=2)
    run = run_notebook("00_your_own_table", **given)
    folder = run.outputs / "models" / "00_your_own_table" / f"{tmp_path.name}_mine-y"
    _, new = own_table.hold_back(frame, 0.2, "shop", None, 0)
    expected = f1_score(new["y"], lib.load(folder / "model.mb").predict(new), pos_label="yes")
    assert run.table("00_your_own_table/scores")["score"][1] == pytest.approx(expected) and expected > 0.8
    assert "ROC curve" in (folder / "report.html").read_text("utf-8")
