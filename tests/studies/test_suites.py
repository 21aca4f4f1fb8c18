import gzip
import zipfile

import pandas as pd
import pytest

from lib.studies import suites

KAGGLE = suites.suite("kaggle")


def folder(tmp_path, name):
    (path := tmp_path / "kaggle" / name).mkdir(parents=True)
    return path


@pytest.mark.parametrize("form", ["plain", "gzip", "zip", "zip in zip", "windows"])
def test_a_challenge_is_read_in_each_form(form, tmp_path):
    path, text = folder(tmp_path, "abalone"), b"id,Sex,Rings\n0,F,9\n1,I,7\n"
    if form == "gzip":
        (path / "train.csv.gz").write_bytes(gzip.compress(text))
    elif form.startswith("zip"):
        with zipfile.ZipFile(path / "playground.zip", "w") as outer:
            if form == "zip":
                outer.writestr("train.csv", text)
            else:
                with zipfile.ZipFile(tmp_path / "inner", "w") as inner:
                    inner.writestr("train.csv", text)
                    inner.writestr("__MACOSX/._train.csv", "")
                outer.write(tmp_path / "inner", "train.csv.zip")
    else:
        saved = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b",,\r\n"
        (path / "train.csv").write_bytes(text if form == "plain" else saved)
    frame = suites.read_training_file(KAGGLE["abalone"], tmp_path)
    assert frame.to_dict("list") == {"id": [0, 1], "Sex": ["F", "I"], "Rings": [9, 7]}


def test_heat_fluxs_blank_targets_are_its_test_rows(tmp_path):
    (folder(tmp_path, "heat_flux_fi") / "data.csv").write_text("id,a,x_e_out [-]\n0,1,0.5\n1,2,\n")
    task = KAGGLE["heat_flux_fi"]
    assert suites.read_training_file(task, tmp_path)["id"].tolist() == [0]
    assert suites.read_test_file(task, tmp_path).to_dict("list") == {"id": [1], "a": [2]}


def test_credit_fusion_is_read_under_kaggles_names(tmp_path):
    path, task = folder(tmp_path, "credit_fusion"), KAGGLE["credit_fusion"]
    (path / "cs-training.csv").write_text(",SeriousDlqin2yrs,age\n1,0,45\n")
    (path / "cs-test.csv").write_text(",SeriousDlqin2yrs,age\n1,,50\n")
    assert suites.read_training_file(task, tmp_path)["age"].tolist() == [45]
    assert suites.read_test_file(task, tmp_path).to_dict("list") == {task.id_column: [1], "age": [50]}


def test_a_file_with_another_separator_is_read(tmp_path):
    (folder(tmp_path, "abalone") / "train.csv").write_text("id;Sex;Rings\n0;F;9\n")
    assert suites.read_training_file(KAGGLE["abalone"], tmp_path).to_numpy().tolist() == [[0, "F", 9]]


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="no task 'Abalone'"):
        suites.select("kaggle", ["Abalone"])
    with pytest.raises(ValueError, match="no suite 'openml'"):
        suites.select("openml", None)


def test_the_open_tables_have_their_listed_sizes(reference_data):
    listed = pd.read_csv(reference_data / "open_tables.tsv", sep="\t")
    assert len(listed) == len(suites.suite("open")) == 40 and len(KAGGLE) == 22
    for row in listed.itertuples():
        task = suites.suite("open")[row.dataset.split("/")[1]]
        frame = suites.read_training_file(task, reference_data)
        assert (task.kind, *frame.shape) == (row.kind, row.rows_with_target, row.features + 1), task.name
