import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from lib.studies.run import ROOT

CODE = """
import numpy as np, lib
from metablend import Config, MetaBlendRegressor, load
X = np.random.default_rng(0).normal(size=(100, 2))
MetaBlendRegressor(configs=[Config("lgbm", {})], use_portfolio=False).fit(X, X.sum(axis=1)).save("m.mb")
print(load("m.mb").score(X, X.sum(axis=1)) > 0.5, lib.OWNER, load.__module__)
"""


@pytest.mark.slow
def test_the_wheel_is_one_package_that_works_beside_a_users_own_lib(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    assert {name.partition("/")[0] for name in names} == {"metablend"}
    assert "metablend/proposers/portfolio.json" in names and not any("studies" in name for name in names)
    (tmp_path / "lib.py").write_text("OWNER = 'mine'")
    printed = subprocess.check_output([sys.executable, "-c", CODE], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "mine", "metablend.estimators"]
