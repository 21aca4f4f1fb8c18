import gzip
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from lib.tables import limits
from lib.tables.errors import InputError
from lib.tables.reading import read_table

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's limits")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("limit", "message"), [("MOST_ROWS", "3 rows"), ("MOST_COLUMNS", "4 columns")])
def test_a_table_at_a_limit_is_read_and_one_past_it_refused(tmp_path, monkeypatch, suffix, limit, message):
    path = tmp_path / f"table.{suffix}"
    getattr(pd.DataFrame(1, range(4), list("abcd")), f"to_{suffix}")(path, index=False)
    monkeypatch.setattr(limits, limit, 4)
    assert read_table(path).shape == (4, 4)
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=message):
        read_table(path)


@linux_only
def test_a_containers_cap_decides_what_fits(tmp_path, monkeypatch):
    in_use = psutil.Process().memory_info().rss  # which depends on the tests that ran before
    (tmp_path / "capped").write_text(f"{in_use + 2 * 10**9}\n")
    (tmp_path / "free").write_text("max\n")
    monkeypatch.setattr(limits, "CONTAINER_CAPS", [tmp_path / name for name in ("capped", "free", "absent")])
    limits.check_size(300_000, 20, 10)
    for size in [(5_000_000, 100), (300_000, 20, 1000)]:
        with pytest.raises(InputError, match=r"needs more than the [0-2]\.\d GB"):
            limits.check_size(*size)


@linux_only
def test_a_file_too_large_for_a_ulimit_is_refused_before_it_is_all_read(tmp_path):
    path = tmp_path / "huge.csv.gz"  # 4 GB of text
    header = ",".join(f"x{n}" for n in range(100)) + "\n"
    path.write_bytes(gzip.compress(header.encode()) + gzip.compress((b"1," * 99 + b"1\n") * 20_000) * 1000)
    code = "import sys; from lib.tables.reading import read_table; read_table(sys.argv[1])"
    command = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh", sys.executable, "-c", code, path]
    assert "InputError: Reading" in subprocess.run(command, capture_output=True, text=True).stderr
