import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score

from lib.ensemble import packing
from lib.ensemble.fitting import encoded_fold, fit_fold
from lib.ensemble.fold_model import FoldModel
from lib.ensemble.recipes.terms import terms_of
from lib.ensemble.space import Config
from tests.automl.fixtures import prepared_of
from tests.problems import problem

RECIPES = ["compact", "generated", "generated_wide"]
TREES = dict(learning_rate=0.2, n_estimators=80, num_leaves=8, patience=10)


def problem_of(frame, **options):
    return prepared_of(frame, folds=3, **options).problem


def error_of(task, recipe):
    result = fit_fold(task, Config("lgbm", TREES | {"recipe": recipe}), 0)
    return task.metric.loss(task.target[task.predicted_rows(0)], result["left_out"])


def comments(alphabet, space, rows=1500):
    """Each of 300 words moves the odds a little, so no few common ones will do."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list(alphabet), 2 + 3 * len(space))) for _ in range(300)])
    drawn = rng.integers(300, size=(rows, 10))
    odds = rng.normal(size=300)[drawn].sum(axis=1) + rng.logistic(size=rows)
    return pd.DataFrame({"text": [space.join(each) for each in words[drawn]], "y": odds > 0})


def shops(rows=6000, count=1200):
    rng = np.random.default_rng(0)
    shop = rng.integers(count, size=rows)
    frame = pd.DataFrame({"shop": [f"s{each}" for each in shop], "x": rng.normal(size=rows)})
    return frame.assign(
        kind=rng.choice(list("abcdef"), rows), y=3 * rng.normal(size=count)[shop] + frame["x"]
    )


@pytest.mark.parametrize(
    ("alphabet", "space", "terms"),
    [
        ("abcdefghijklmnop", " ", {}),
        ("абвгдежзиклмнопр", " ", {}),
        ("".join(map(chr, range(0x4E00, 0x4F00))), "", {"analyzer": "char", "ngram_range": (1, 2)}),
    ],
    ids=["latin", "cyrillic", "chinese"],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_free_text_does_about_as_well_as_scikit_learns_tf_idf(alphabet, space, terms):
    task = problem_of(frame := comments(alphabet, space))
    train, test = frame[task.training_rows(0)], frame[task.predicted_rows(0)]
    vectors = TfidfVectorizer(**terms).fit(train["text"])
    linear = LogisticRegressionCV(Cs=[1, 10], cv=2).fit(vectors.transform(train["text"]), train["y"])
    theirs = roc_auc_score(test["y"], linear.decision_function(vectors.transform(test["text"])))
    assert (
        roc_auc_score(test["y"], encoded_fold(task, "compact", 0, 0).to_predict[:, -1]) > theirs - 0.02 > 0.75
    )


def test_terms_are_words_and_their_pairs_whatever_the_case_and_the_neighbouring_texts():
    counts = terms_of(("Red, red WINE!", "", "wine", "?"), "words", 99).counts
    assert np.diff(counts.indptr).tolist() == [4, 0, 1, 0, 0]  # red, wine, red red, red wine
    assert (counts[[0]] @ counts[[2]].T).toarray() == 1


@pytest.mark.parametrize("recipe", RECIPES)
def test_more_levels_than_have_a_code_are_used(recipe):
    task = problem_of(shops(12_000, 1500))
    assert error_of(task, recipe) < 1.4 and error_of(task, "one_hot") > 2.8


def test_ratios_and_crosses_are_found():
    rng = np.random.default_rng(0)
    size, (a, b) = rng.lognormal(size=3000), rng.integers(15, size=(2, 3000))
    ratios = pd.DataFrame({"debt": size * rng.uniform(0.9, 1.1, 3000), "assets": size})
    crosses = (
        pd.DataFrame({"a": a, "b": b}).map("c{}".format).assign(x=size, y=rng.normal(size=(15, 15))[a, b])
    )
    for frame in (ratios.assign(y=ratios["debt"] / size), crosses):
        task = problem_of(frame)
        assert error_of(task, "generated") < 0.7 * error_of(task, "one_hot")


@pytest.mark.parametrize("recipe", RECIPES)
def test_no_training_row_sees_its_own_target(recipe):
    frame = shops(3000, 600).assign(text=comments("abcdefgh", " ", 3000)["text"])
    task = problem_of(frame.assign(y=np.random.default_rng(1).normal(size=3000)))
    fold = encoded_fold(task, recipe, 0, 0)
    matrix, target = np.nan_to_num(fold.encoded.matrix), task.target[fold.kept]
    matrix = matrix[:, matrix.std(axis=0) > 0]
    assert max(np.corrcoef(column, target)[0, 1] for column in matrix.T) < 0.09  # 4 standard errors
    assert error_of(task, recipe) > 0.99 * task.target[fold.left_out].std()


@pytest.mark.parametrize(("rows", "is_saved"), [(1, False), (2, False), (3, True)])
def test_a_level_or_a_word_is_saved_only_if_three_rows_hold_it(rows, is_saved):
    frame = shops(1500, 100).assign(text=comments("abcdefgh", " ")["text"])
    frame.loc[: rows - 1, ["shop", "text", "y"]] = [
        ["zed", "xyzzy " * (n + 2), 50.0 + n] for n in range(rows)
    ]
    task = problem_of(frame, fold_ids=np.minimum(np.arange(1500) // 500, 1))
    encoder, row = encoded_fold(task, "compact", 1, 0).encoded.encoder, task.table.take([0])
    assert [encoder.means(row).any(), encoder.scores(row).any()] == [is_saved] * 2


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_saved_recipe_gives_each_row_the_same_alone_and_in_another_table(recipe):
    frame = shops(900, 150).assign(text=comments("abcdefgh", " ", 900)["text"], z=np.arange(900) % 13)
    frame.loc[::9, ["shop", "text", "x"]] = None
    prepared = prepared_of(frame, np.arange(1, 901), folds=3)
    result = fit_fold(prepared.problem, Config("lgbm", TREES | {"recipe": recipe}), 0)
    loaded, rows = FoldModel.load(result["model"].dump()), frame[prepared.problem.predicted_rows(0)]
    alone = [loaded.predict(prepared.schema.read(rows[n : n + 1]))[0] for n in range(20)]
    np.testing.assert_allclose(alone, result["left_out"][:20], rtol=1e-6)
    assert not len(loaded.predict(prepared.schema.read(rows[:0])))


def test_a_wide_table_gets_a_bounded_number_of_features():
    values = np.random.default_rng(0).integers(12, size=(300, 2000))
    task = problem_of(pd.DataFrame(values).rename(columns=str).assign(y=values[:, 1234] + 0.5))
    fold = encoded_fold(task, "generated_wide", 0, 0)
    assert fold.encoded.matrix.shape[1] < 600 and 1234 in fold.encoded.encoder.plain.numeric


def test_packed_arrays_come_back_whole_and_none_of_objects_is_read():
    arrays = [np.empty((0, 3), int), np.arange(6, dtype=np.float16).reshape(2, 3).T, np.array([10], np.uint8)]
    for found, given in zip(packing.load(packing.dump(arrays)), arrays, strict=True):
        np.testing.assert_array_equal(found, given, strict=True)
    with pytest.raises(ValueError, match="OBJECT"):
        packing.load(packing.dump(np.zeros(1)).replace(b"<f8", b"|O"))


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_classes_are_encoded_too(kind):
    assert error_of(problem(kind, "nll"), "generated") < 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_odd_tables_are_fitted_or_refused_but_never_crash(seed):
    rng = np.random.default_rng(seed)
    rows = [4, 7, 30, 130][seed % 4]
    columns = {
        "huge": rng.choice([-3e38, 0, 1, 3e38], rows),
        "once": np.where(np.arange(rows) == 1, 2.0, np.nan),
        "small": rng.normal(size=rows) * 1e-30,
        "step": np.arange(rows) == 0,
        "level": rng.choice([None, *"abcdef"], rows),
        "text": [f"{'?! ' * n}{'é ' * 2 * (n % 3)}" for n in range(1, rows + 1)],
    }
    frame = pd.DataFrame(columns).iloc[:, [3, *rng.choice([0, 1, 2, 4, 5], seed % 6, replace=False)]]
    target = [np.arange(rows) // (rows - 1) * 1.5, np.arange(rows) % 2 > 0, np.arange(rows) % 3][seed % 3]
    kind = "classification" if seed % 3 else "regression"
    task = problem_of(frame.assign(y=target), task=kind)
    models = [
        ("lgbm", TREES | {"recipe": "generated_wide"}),
        ("forest", {"recipe": "generated", "n_estimators": 2}),
    ]
    for family, values in [
        *models,
        ("linear", {"recipe": "compact", "n_knots": 3}),
        ("kernel", {"metric": "full"}),
    ]:
        for fit in range(task.n_folds):
            result = fit_fold(task, Config(family, values), fit)
            assert (
                "too few rows" in result["failure"]
                if "failure" in result
                else np.isfinite(result["left_out"]).all()
            )
