import os
import sys

import pandas as pd
import pytest

from lib.studies import record
from lib.studies.run import start
from tests.pins import assert_pinned, checksum


def test_a_packages_version_counts_every_raise_and_no_new_declaration(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "ROOT", tmp_path)
    (tmp_path / "steps").mkdir()
    for name, text in {
        "a": "VERSION = 3  # why",
        "b": "VERSION: int = 2",
        "c": "VERSION = 1",
        "d": "",
    }.items():
        (tmp_path / f"steps/{name}.py").write_text(text)
    assert [record.version(name) for name in ("steps", "steps.a", "steps.d", "steps.gone")] == [4, 3, 1, 1]


def test_a_kernel_records_the_version_that_it_has_loaded(monkeypatch):
    from lib.studies.meta_icl import analysis

    monkeypatch.setattr(sys.modules[analysis.__name__], "VERSION", 70)
    assert record.imported_steps()[analysis.__name__] == 70


def test_a_large_file_is_hashed_by_its_bytes_and_again_after_an_edit(tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIR", str(tmp_path / "cache"))
    file, hashes = tmp_path / "train.csv", []
    for second, byte in enumerate((b"a", b"b", b"a")):
        file.write_bytes(byte * (record.LARGE_FILE_BYTES + 1))
        os.utime(file, (second, second))
        hashes.append(record.file_hash(file))
    assert hashes[0] == hashes[2] == record.file_hash(file) != hashes[1]
    assert len(list((tmp_path / "cache/hashes").iterdir())) == 3


def test_a_new_table_that_matches_a_pattern_makes_its_reader_stale(run):
    assert run.find_tables("contestants/*/scores") == []
    run.save_table("summary", pd.DataFrame([1]))
    assert run.folders.why_stale(run.notebook) == []
    type(run)("contestants/new", run.profile, run.outputs, run.data).save_table("scores", pd.DataFrame([1]))
    assert run.folders.why_stale(run.notebook) == ["tables/contestants/*/scores.csv has changed"]


@pytest.mark.parametrize(("text", "watched"), [("", []), (".", []), ("Makefile", ["Makefile"])])
def test_a_parameter_that_names_a_path_is_watched_but_never_the_repository(
    tmp_path, monkeypatch, text, watched
):
    for variable in ("OUTPUT_DIR", "CACHE_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    run = start("99_test", {"profile": "tiny", "text": text, "__annotations__": {"text": str}})
    assert list(run.log.files) == watched


def test_a_pin_bears_rounding_and_no_change_of_a_value_a_text_or_the_order():
    table = pd.DataFrame({"text": ["a", "b"], "loss": [0.3, 120.0]})
    pins = {1: checksum(table)}
    assert_pinned(pins, [], table.assign(loss=table["loss"] * (1 + 1e-7)))
    for changed in (table.assign(loss=[0.31, 120.0]), table.assign(text=["a", "c"]), table[::-1]):
        with pytest.raises(AssertionError, match="raise VERSION"):
            assert_pinned(pins, [], changed)
