import subprocess
import sys

import pytest

from lib.studies.run import ROOT
from tests.pages import examples

CODE = """
import numpy as np, lib
from metablend import Config, MetaBlendRegressor, load
X = np.random.default_rng(0).normal(size=(100, 2))
MetaBlendRegressor(configs=[Config("lgbm", {})], use_portfolio=False).fit(X, X.sum(axis=1)).save("m.mb")
print(load("m.mb").score(X, X.sum(axis=1)) > 0.5, lib.OWNER, load.__module__)
"""


@pytest.mark.slow
def test_the_wheel_is_one_package_that_works_beside_a_users_own_lib(tmp_path):
    pages = "README.md", "docs/tutorial-table.md"
    [install] = {code for page in pages for _, code in examples(page) if code.startswith("pip ")}
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"
    subprocess.run(
        [sys.executable, "-m", *install.split(), *offline, "--target", tmp_path], cwd=ROOT, check=True
    )
    names = [
        name
        for file in tmp_path.rglob("*")
        if ".dist-info" not in (name := file.relative_to(tmp_path).as_posix())
    ]
    assert {name.partition("/")[0] for name in names} == {"metablend", "bin"}
    assert "metablend/proposers/portfolio.json" in names and not any("studies" in name for name in names)
    (tmp_path / "lib.py").write_text("OWNER = 'mine'")
    printed = subprocess.check_output([sys.executable, "-c", CODE], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "mine", "metablend.estimators"]
