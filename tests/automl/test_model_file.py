import contextlib
import functools
import json
import operator
import pickle
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.automl import model_file
from lib.automl.model_file import load_model, save_model
from lib.automl.predicting import Request
from lib.automl.report import fragment
from lib.automl.wording import description_text
from lib.tables.errors import InputError
from tests.automl.fixtures import CHEAP, fitted
from tests.problems import table

VERSION_1 = Path(__file__).with_name("version_1")
COLUMNS = {
    "number": lambda rng, rows: rng.normal(size=rows) * 10.0 ** rng.integers(-20, 45),
    "count": lambda rng, rows: pd.array(rng.integers(5, size=rows), "Int32"),
    "flag": lambda rng, rows: pd.array(rng.random(rows) < 0.5, "boolean"),
    "level": lambda rng, rows: rng.choice(["NA", "é", "a,b", "<b>"], rows),
    "money": lambda rng, rows: [f"${amount:,}" for amount in rng.integers(10**5, size=rows)],
    "day": lambda rng, rows: pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
    "constant": lambda rng, rows: np.ones(rows),
}


@pytest.fixture
def saved(tmp_path):
    save_model(fitted(table("binary")), tmp_path / "model.mb")
    return tmp_path / "model.mb"


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_files_of_version_1_predict_what_they_did(kind, metablend):
    """Never remake these files: they stand for those that users have saved."""
    model = load_model(VERSION_1 / f"{kind}.mb")
    assert {bag[0].family for _, bag in model.ensemble.members} == set(CHEAP)
    assert "Leaderboard" in fragment(model)
    for flags, name in [([], kind), (["--proba"], f"{kind}_proba")][: 1 + bool(model.classes)]:
        metablend("predict --out p.csv", str(VERSION_1 / f"{kind}.mb"), str(VERSION_1 / "rows.csv"), *flags)
        pd.testing.assert_frame_equal(pd.read_csv("p.csv"), pd.read_csv(VERSION_1 / f"{name}.csv"), rtol=1e-4)


@given(
    st.integers(0, 10**6),
    st.integers(12, 90),
    st.lists(st.sampled_from(list(COLUMNS)), max_size=4),
    st.sampled_from(["rmse", "rmsle", "mae", "r2", "auc", "nll", "accuracy", "f1"]),
    st.sampled_from(list(CHEAP)),
    st.sampled_from(["weights", "groups", "times", "nothing"]),
)
def test_any_table_goes_through_fit_save_load_and_predict(
    tmp_path_factory, seed, rows, types, metric, family, extra
):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({f"{name} [{place}]": COLUMNS[name](rng, rows) for place, name in enumerate(types)})
    frame = frame.mask(rng.random(frame.shape) < 0.15).assign(x=rng.normal(size=rows))
    if metric in ("rmse", "rmsle", "mae", "r2"):
        frame["y"] = np.exp(frame["x"])
    else:
        labels = ["a", "b"] if metric in ("auc", "f1") else ["a", "b", "c", "d"]
        frame["y"] = rng.permutation([*rng.choice(labels, rng.integers(1, 8)), "b", *["a"] * rows][:rows])
    given = {} if extra == "nothing" else {extra: rng.permutation(rows) % 11 + 1}
    model = fitted(frame, [family], metric=metric, **given)
    save_model(model, path := tmp_path_factory.getbasetemp() / "generated.mb")
    loaded, outputs = load_model(path), model.outputs(frame)
    assert np.isfinite(outputs).all() and np.isfinite(model.summary.score)
    assert loaded.summary == model.summary and "Leaderboard" in fragment(loaded)
    assert (loaded.outputs(frame.iloc[:, ::-1]) == outputs).all()
    assert (loaded.predict(frame) == model.predict(frame)).all()
    np.testing.assert_allclose(loaded.outputs(frame[3:4]), outputs[3:4], rtol=1e-4, atol=1e-6)
    assert len(loaded.predict(frame[:0])) == 0


def test_it_holds_only_weighted_members_and_no_row_or_path(tmp_path):
    frame = table("regression", 600)
    model = fitted(frame, CHEAP, cache=tmp_path / "cache")
    save_model(model, tmp_path / "model.mb")
    with zipfile.ZipFile(tmp_path / "model.mb") as archive:
        header, *parts = map(archive.read, names := archive.namelist())
    content = header + b"".join(
        pa.input_stream(pa.py_buffer(part), compression="zstd").read() for part in parts
    )
    members = [name for name in names if name.startswith("members/")]
    assert len(members) == 3 * sum(row["weight"] > 0 for row in model.summary.leaderboard)
    assert tmp_path.name.encode() not in content
    assert not any(
        f"{value:.12f}"[:-2].encode() in content or value.tobytes() in content
        for value in frame["y"].to_numpy()
    )


def test_a_cell_that_a_note_quotes_is_not_saved(metablend):
    frame = table("regression").astype({"x": object})
    frame.loc[0, "x"] = "ask Jane"
    frame.to_csv("train.csv", index=False)
    assert "ask Jane" in metablend("fit train.csv --target y --out m.mb --folds 2")
    assert b"Jane" not in zipfile.Path("m.mb", "model.json").read_bytes()


@pytest.mark.slow
def test_it_can_be_moved_and_opened_in_a_process_that_cannot_unpickle(saved, tmp_path):
    moved = tmp_path / "elsewhere é" / "other name"
    moved.parent.mkdir()
    expected = load_model(saved).outputs(frame := pd.DataFrame({"x": [1], "noise": [0], "colour": ["red"]}))
    saved.rename(moved)
    code = (
        "import sys, pandas, lightgbm; from lib.automl.model_file import load_model\n"
        "sys.addaudithook(lambda event, arguments: event == 'pickle.find_class' and sys.exit(3))\n"
        f"print(load_model('other name').outputs(pandas.DataFrame({frame.to_dict('list')})).tolist())"
    )
    assert (
        json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=moved.parent))
        == expected.tolist()
    )


def test_a_damaged_file_gets_a_clear_error_or_is_unharmed(saved):
    whole, frame = saved.read_bytes(), table("binary")
    expected = load_model(saved).outputs(frame)
    for content in (b"", whole[:-30], whole[: len(whole) // 2], pickle.dumps(expected)):
        saved.write_bytes(content)
        with pytest.raises(InputError, match="damaged, or is no metablend model"):
            load_model(saved)
    for place in range(0, len(whole), len(whole) // 60):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        try:
            assert (load_model(saved).outputs(frame) == expected).all()
        except InputError as error:
            assert "damaged" in str(error)


def rewritten(source, path, header=None, entries=None, method=zipfile.ZIP_STORED):
    """A copy with sound checksums, as a tool that edits archives would leave it."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w", method) as new:
        changed = (entries or {}) | ({} if header is None else {"model.json": json.dumps(header)})
        for name in old.namelist():
            new.writestr(name, changed.get(name) or old.read(name))


def places_in(value, path=()):
    items = (
        value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    )
    for key, inner in items:
        yield (*path, key)
        yield from places_in(inner, (*path, key))


@pytest.mark.parametrize("kind", ["regression", "binary"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_edit_of_the_header_is_refused_or_harmless(kind, metablend):
    save_model(fitted(frame := table(kind), folds=2), "whole.mb")
    frame[:30].to_csv("rows.csv", index=False)
    text, rng = zipfile.Path("whole.mb", "model.json").read_text(), np.random.default_rng(0)
    places, opened = list(places_in(json.loads(text))), 0
    for *outer, key in places:
        holder = functools.reduce(operator.getitem, outer, header := json.loads(text))
        holder[key] = [None, "text", -1, 0, 1e308, float("nan"), [], {}, [[]]][rng.integers(9)]
        rewritten("whole.mb", "m.mb", header)
        with contextlib.suppress(InputError):
            model = load_model("m.mb")
            fragment(model), description_text(model)
            Request(model, interval=None if model.classes else 0.5).answer(model.read(frame[:3]))
            opened += 1
    assert 0 < opened < len(places) / 2


def test_a_file_that_unpacks_without_end_is_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "UNPACKED_BYTES", 1 << 20)
    header = json.loads(zipfile.Path(saved, "model.json").read_text())
    header["members"][0]["folds"] *= 1000
    for change in (
        {"entries": {"members/0/0.zst": pa.compress(bytes(1 << 24), "zstd", asbytes=True) * 100}},
        {"entries": {"model.json": bytes(1 << 25)}, "method": zipfile.ZIP_DEFLATED},
        {"method": zipfile.ZIP_BZIP2},
        {"header": header},
    ):
        rewritten(saved, tmp_path / "m.mb", **change)
        with pytest.raises(InputError, match=r"damaged.*\((Overflow|Key)Error"):
            load_model(tmp_path / "m.mb")


def test_version_1_is_scored_and_shown_and_says_what_needs_a_new_fit(metablend):
    rows, model = (
        pd.read_csv(VERSION_1 / "rows.csv", dtype=str, keep_default_na=False),
        VERSION_1 / "regression.mb",
    )
    [(name, stored)] = pd.read_csv(VERSION_1 / "regression.csv").items()
    rows.assign(**{name: stored + 2}).to_csv("rows.csv", index=False)
    assert re.search(r"\nrmse +2 ", metablend("score", str(model), "rows.csv"))
    assert "format 1" in metablend("show", str(model))
    for option in ("--interval=0.9", "--explain=2"):
        assert "fit again" in metablend("predict --out p.csv", str(model), "rows.csv", option, status=1)


def test_a_newer_file_asks_for_an_upgrade(saved):
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "metablend model", "version": 99}))
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        load_model(saved)


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def full(model):
        raise OSError("No space left on device")

    before, model = saved.read_bytes(), load_model(saved)
    monkeypatch.setattr(model_file, "_pack", full)
    with pytest.raises(OSError, match="No space"):
        save_model(model, saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
