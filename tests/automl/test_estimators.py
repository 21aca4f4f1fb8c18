import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import lib
from lib import InputError, MetaBlendClassifier, MetaBlendRegressor
from tests.automl.fixtures import CHEAP
from tests.problems import table

EXPLAINED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "learners count a row's copies, and not its "
    "weight, in a leaf"
    for kind in ("dense", "sparse")
}


def split(kind):
    frame = table(kind)
    return frame.drop(columns="y"), frame["y"]


@parametrize_with_checks(
    [MetaBlendClassifier(folds=2, n_jobs=1), MetaBlendRegressor(folds=2, n_jobs=1)],
    expected_failed_checks=lambda estimator: EXPLAINED,
)
@pytest.mark.filterwarnings("ignore:.*almost perfectly")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.shipped_portfolio
@pytest.mark.filterwarnings("ignore:.*almost perfectly")
@pytest.mark.parametrize("estimator", [MetaBlendClassifier(folds=2), MetaBlendRegressor(folds=2)])
@pytest.mark.parametrize(
    "check", ["fit_idempotent", "estimators_pickle", "methods_subset_invariance", "fit2d_1feature"]
)
def test_the_shipped_portfolio_passes_the_checks_that_depend_on_the_learners(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


def test_sparse_input_and_numbered_columns_follow_scikit_learns_conventions():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)).clip(0))
    model = MetaBlendRegressor(folds=2).fit(scipy.sparse.csr_array(X), X[0] - X[1] / 2)
    assert model.score(X, X[0] - X[1] / 2) > 0.9
    assert (model.predict(X[[1, 0]]) == model.predict(scipy.sparse.csr_array(X))).all()


def test_a_path_gives_the_numbers_of_the_command(metablend):
    areas = np.random.default_rng(0).integers(500, 3000, 300)
    rows = [f"{area:,}".replace(",", ".") + f"\t{n % 5},5\t{area}" for n, area in enumerate(areas)]
    Path("t.tsv").write_text("\n".join(["area\tk\ty", *rows]))
    Path("q.tsv").write_text("area\tk\n2.500\t2\n1.800\t3\n")
    metablend("fit t.tsv --target y --out m.mb")
    printed = metablend("predict m.mb q.tsv --out -").split()
    assert printed == ["y", *map(str, lib.load("m.mb").predict("q.tsv"))]
    assert list(map(float, printed[1:])) == pytest.approx([2500, 1800], rel=0.1)


def test_it_works_in_a_pipeline_under_cross_validation():
    X, y = split("binary")
    pipeline = make_pipeline(StandardScaler(), MetaBlendClassifier(folds=2))
    assert cross_val_score(pipeline, X[["x", "noise"]], y, cv=2, scoring="roc_auc").min() > 0.9


def test_groups_can_be_routed_to_fit():
    X, y = split("regression")
    with sklearn.config_context(enable_metadata_routing=True):
        model = MetaBlendRegressor(folds=2).set_fit_request(groups=True)
        scores = cross_val_score(model, X, y, cv=GroupKFold(2), params={"groups": np.arange(240) // 10})
    assert scores.min() > 0.8


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X[["colour", "noise", "x"]].assign(extra=1),
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype({"colour": "category"}),
        lambda X: X.set_axis(np.zeros(240)),
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
        pa.Table.from_pandas,
    ],
)
def test_the_same_values_in_any_container_give_the_same_predictions(convert):
    X, y = split("multiclass")
    model = MetaBlendClassifier(folds=2).fit(X, y)
    assert (model.predict_proba(convert(X)) == model.predict_proba(X)).all()
    if np.shape(convert(X)) == X.shape:
        other = MetaBlendClassifier(folds=2).fit(convert(X), y.astype("string[pyarrow]"))
        assert (other.predict_proba(convert(X)) == model.predict_proba(X)).all()


def test_a_missing_column_is_named():
    X, y = split("regression")
    with pytest.raises(InputError, match="colour"):
        MetaBlendRegressor(folds=2).fit(X, y).predict(X.drop(columns="colour"))


@pytest.mark.parametrize("family", CHEAP)
@pytest.mark.filterwarnings("ignore:'a.b' is", "ignore:No row has a usable")
def test_each_family_takes_punctuation_gaps_infinities_and_new_levels(family, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = split("regression")
    X = X.set_axis(["a,b", "a:b", 'c["d"]'], axis=1)
    X.loc[:3, "a:b"] = [np.inf, -np.inf, 1e300, -1e300]
    model = MetaBlendRegressor(configs=[CHEAP[family]], use_portfolio=False, folds=2).fit(X, y)
    assert model.score(X, y) > 0.7 and model.importances_.index[0] == "a,b"
    assert set(model.importances_.index) == set(X) and not list(tmp_path.iterdir())
    unseen, missing = (X.assign(**{'c["d"]': level}) for level in ("mauve", None))
    with pytest.warns(UserWarning, match="'mauve'"):
        assert (model.predict(unseen) == model.predict(missing)).all()


@pytest.mark.parametrize("labels", [[3, 10, 20], [-1.0, 0.0, 7.0], ["01", "1", "NA"]])
def test_labels_come_back_as_given_even_from_a_file(labels, tmp_path):
    X, y = split("multiclass")
    y = y.map(dict(zip(["low", "mid", "top"], labels, strict=True)))
    MetaBlendClassifier(folds=2).fit(X, y).save(tmp_path / "model.mb")
    model = lib.load(tmp_path / "model.mb")
    assert model.classes_.tolist() == labels and list(model.feature_names_in_) == list(X)
    assert pd.Series(model.predict(X)).dtype == y.dtype and model.score(X, y) > 0.85


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("a/path.csv", "read_table"),
        (np.array([["caf\udce9", 1]], object), "not valid Unicode"),
        (pd.DataFrame([[1]], columns=pd.Index(["caf\udce9"], object)), "not valid Unicode"),
    ],
)
def test_a_path_or_undecoded_text_is_refused_with_its_remedy(X, message):
    with pytest.raises(InputError, match=message):
        MetaBlendRegressor().fit(X, [1.0])


@pytest.mark.filterwarnings("ignore:'huge' is infinite")
def test_a_frame_may_hold_lone_surrogates_and_integers_beyond_any_float():
    y = pd.Series(["caf\udce8", "caf\udce9"] * 30, dtype=object)
    X = pd.DataFrame({"word": y, "huge": pd.Series([10**400, *range(59)], dtype=object)})
    with pytest.warns(UserWarning, match="'word' alone predicts"):
        assert MetaBlendClassifier(folds=2).fit(X, y).predict(X).tolist() == y.tolist()


def test_a_leak_is_a_warning_and_verbose_shows_the_leaderboard(capsys):
    X, y = split("regression")
    with pytest.warns(UserWarning, match="'copy' alone predicts"):
        model = MetaBlendRegressor(folds=2, verbose=True).fit(X.assign(copy=2 * y), y)
    assert model.leaderboard_[["proposer", "weight"]].to_numpy().tolist() == [["portfolio", 1]]
    assert f"rmse: {model.validation_score_:.5g}" in capsys.readouterr().out


def test_importing_the_package_imports_no_library():
    code = "import sys, lib, lib.cli; lib.cli.parser(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert set(lib.__all__) <= set(dir(lib)) and not hasattr(lib, "nothing")
