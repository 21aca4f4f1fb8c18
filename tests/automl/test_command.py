import csv
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lib.automl import proposals
from lib.automl.model_file import load_model
from lib.ensemble.space import Space
from tests.problems import table

FIT = "fit train.csv --target y --out m.mb --folds 2"
PREDICT = "predict m.mb train.csv --out p.csv"


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def train(metablend):
    frame = table("regression")
    frame.to_csv("train.csv", index=False)
    return frame


@pytest.mark.parametrize("labels", [["01", "02", "10"], ["NA", "None", 'a,"b"'], ["1.0", "2.50", "3"]])
def test_labels_and_ids_come_out_as_written_in_the_inputs_order(labels, metablend):
    frame = table("multiclass").replace({"y": dict(zip(["low", "mid", "top"], labels, strict=True))})
    frame["id"] = ["NA", "1e5", "1.10", "9007199254740993", *(f"{number:05}" for number in range(236))]
    frame.to_csv("train.csv", index=False)
    frame[["id", "colour", "noise", "x"]][::-1].to_csv("test.csv", index=False)
    printed = metablend(f"{FIT} --drop id --task classification")
    assert "multiclass classification" in printed and "by nll" in printed and "from the portfolio" in printed

    metablend("predict m.mb test.csv --id id --out p.csv")
    header, *rows = rows_of("p.csv")
    ids, predicted = np.array(rows)[::-1].T
    assert header == ["id", "y"] and list(ids) == list(frame["id"])
    assert (predicted == frame["y"]).mean() > 0.85
    metablend("predict m.mb test.csv --proba --out p.csv")
    header, *rows = rows_of("p.csv")
    assert sorted(header) == sorted(labels)
    assert list(np.array(header)[np.array(rows, float).argmax(axis=1)]) == list(predicted[::-1])


def test_namibia_is_not_a_missing_value(metablend):
    frame = pd.DataFrame({"country": ["NA", "", "ZA"] * 40, "y": [1.5, 20.5, 40.5] * 40})
    frame.assign(x=np.arange(120) % 7).to_csv("train.csv", index=False)
    metablend(f"{FIT} --task regression")
    Path("one.csv").write_text("country,x\nNA,1\n")
    metablend("predict m.mb one.csv --out p.csv")
    assert float(rows_of("p.csv")[1][0]) == pytest.approx(1.5, abs=0.5)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",")),
        ("a.csv", lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig")),
        ("a.csv", lambda frame, path: frame.to_csv(path, index=False, lineterminator="\r\n\r\n")),
        ("a.csv", lambda frame, path: Path(path).write_text("Sales\n\n" + frame.to_csv(index=False))),
        ("a.csv", lambda frame, path: frame.to_csv(path, index=False, date_format="%d.%m.%Y")),
        ("a.tsv.gz", lambda frame, path: frame.to_csv(path, index=False, sep="\t")),
        ("a.parquet", lambda frame, path: frame.to_parquet(path)),
        ("a.xlsx", lambda frame, path: frame.to_excel(path, index=False)),
    ],
)
def test_a_file_saved_another_way_gives_the_clean_files_predictions(name, save, metablend):
    frame = table("regression").round(4)
    frame = frame.assign(day=pd.date_range("2024-01-01", periods=240), w=np.arange(240) % 4 + 0.5)
    frame.to_csv("train.csv", index=False)
    save(frame, name)
    for source, model in ("train.csv", "clean.mb"), (name, "other.mb"):
        metablend(f"fit {source} --target y --weight w --time day --folds 2 --out {model}")
    for model, source in ("clean.mb", "train.csv"), ("clean.mb", name), ("other.mb", "train.csv"):
        metablend(f"predict {model} {source} --out {model}-{source}.csv")
        assert rows_of(f"{model}-{source}.csv") == rows_of("clean.mb-train.csv.csv")


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.csv.gz", "p.csv.zip", "new/p.parquet"])
def test_the_outputs_name_gives_its_format(name, metablend, train):
    metablend(FIT)
    metablend(f"predict m.mb train.csv --id colour --out {name}")
    found = (
        pd.read_parquet(name) if "parquet" in name else pd.read_csv(name, sep="\t" if "tsv" in name else ",")
    )
    np.testing.assert_allclose(found["y"], load_model("m.mb").predict(train))


def test_weights_and_groups_are_no_features(metablend, train):
    train.assign(w=train.index % 3, shop=train.index // 8).to_csv("train.csv", index=False)
    assert "160 rows in 2 folds of whole groups" in metablend(f"{FIT} --weight w --group shop")
    assert load_model("m.mb").columns == ["x", "noise", "colour"]


def test_a_blank_target_stops_the_fit_until_its_rows_are_dropped(metablend, train):
    train.assign(y=train["y"].mask(train.index < 3)).to_csv("train.csv", index=False)
    assert "--drop-unlabelled" in metablend(FIT, status=1)
    assert "Left out 3 rows with no target" in metablend(f"{FIT} --drop-unlabelled")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit none.csv --target y --out m.mb", 1, "none.csv"),
        ("fit train.csv --target price --out m.mb", 1, "'price'"),
        ("fit train.csv --out m.mb", 2, "--target"),
        ("fit train.csv --target y --out train.csv", 1, "would overwrite"),
        ("fit train.csv --target y --out .", 1, "must name a file"),
        ("fit train.csv --target y --out train.csv/m.mb", 1, "cannot be written"),
        (f"{FIT} --drop shoe", 1, "'shoe'"),
        (f"{FIT} --drop y", 1, "is the target"),
        (f"{FIT} --drop x noise colour", 1, "column"),
        (f"{FIT} --weight colour", 1, "colour"),
        (f"{FIT} --metric gini", 1, "rmse"),
        (f"{FIT} --time-limit 0", 1, "time limit"),
        (f"{FIT} --threads 0", 2, "--threads"),
        (f"{FIT} --no-portfolio", 1, "--llm"),
        (f"{FIT} --base-url http://127.0.0.1/v1", 2, "needs --llm"),
        (f"{FIT} --configs train.csv", 1, "JSON"),
        (f"{FIT} --configs none.txt", 1, "none.txt"),
        (f"{PREDICT} --proba", 1, "needs classes"),
        (f"{PREDICT} --id shoe", 1, "'shoe'"),
        (f"{PREDICT} --id y", 1, "also the name"),
        ("predict m.mb train.csv --out m.mb", 1, "would overwrite"),
        ("predict m.mb train.csv --out p.xlsx", 1, ".csv"),
        ("predict train.csv m.mb --out p.csv", 1, "no metablend model"),
        (f"{FIT} --metric quantile", 1, "quantile:0.9"),
        (f"{FIT} --metric quantile:90", 1, "between 0 and 1"),
        (f"{FIT} --metric tweedie:2.0", 1, "between 1 and 2"),
        (f"{PREDICT} --interval 90", 1, "as in 0.9"),
        (f"{PREDICT} --interval 0.999", 1, "needs 1,999 validation rows"),
        (f"{PREDICT} --explain 0", 2, "--explain"),
        ("score m.mb train.csv --by shoe", 1, "'shoe'"),
        ("show train.csv", 1, "no metablend model"),
        ("report none.mb --out r.html", 1, "no model file"),
    ],
)
def test_a_mistake_prints_its_cause_in_a_line_or_two_and_loses_nothing(
    line, status, message, metablend, train
):
    metablend(FIT)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    printed = metablend(line, status=status)
    assert message in printed and len(printed.splitlines()) <= 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def imported_by(line):
    code = (
        "import os, sys; from lib import cli; end = os._exit\n"
        "os._exit = lambda status: (print(*filter(sys.modules.get, sys.modules), flush=True), end(status))\n"
        "cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *line.split()], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


@pytest.mark.slow
def test_the_shipped_portfolio_fits_in_a_process_that_imports_only_what_it_needs(metablend, train):
    heavy = {"matplotlib", "pydantic", "torch", "openai", "IPython", "lib.llm", "lib.estimators"}
    assert not imported_by(FIT) & heavy
    assert not imported_by(PREDICT) & {*heavy, "sklearn", "jinja2", "lib.automl.training", "polars"}
    assert not imported_by("report m.mb --out r.html") & heavy
    assert np.corrcoef(pd.read_csv("p.csv")["y"], train["y"])[0, 1] > 0.97
    assert sorted(map(str, Path().iterdir())) == ["m.mb", "p.csv", "r.html", "train.csv"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_a_stopped_fit_goes_on_to_the_same_model(metablend, train):
    def stored():
        return len(list(Path().glob("m.mb.resume/models/*/[!.]*")))

    configs = [Space.named("tuned").sample("lgbm", np.random.default_rng(seed)) for seed in range(3)]
    Path("reply.json").write_text(proposals.Proposals("given", configs).as_reply())
    line = "fit train.csv --target y --configs reply.json --no-portfolio --threads 1 --folds 20"
    # A shell's background job, such as this one may be, starts with Ctrl-C ignored.
    code = "from signal import *; signal(SIGINT, default_int_handler); from lib.cli import main; main()"
    for sent, status in (signal.SIGINT, 130), (signal.SIGKILL, -9):
        command, before = [sys.executable, "-c", code, *line.split(), "--out", "m.mb"], stored()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as fit:
            while fit.poll() is None and stored() == before:
                time.sleep(0.01)
            fit.send_signal(sent)
            assert "Traceback" not in fit.stderr.read()
        assert fit.returncode == status and not Path("m.mb").exists()
    assert "Resuming" in metablend(f"{line} --out m.mb") and not Path("m.mb.resume").exists()
    metablend(f"{line} --out unbroken.mb")
    assert (load_model("m.mb").predict(train) == load_model("unbroken.mb").predict(train)).all()
