import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.ensemble.space import OffGrid, distinct
from tests.problems import SENSIBLE, SPACE, config


@given(st.sampled_from(list(SPACE.grids)), st.integers(0, 999))
def test_a_grid_point_survives_snapping_and_indexing(family, seed):
    point = SPACE.sample(family, np.random.default_rng(seed))
    assert SPACE.snap(family, point.values) == (point, 0)
    assert SPACE.at(family, SPACE.indices(point)) == point


@pytest.mark.parametrize(("given_value", "snapped"), [(0.04, 0.05), ("0.11", 0.1), (1e300, 1), (-3, 0.0005)])
def test_a_number_goes_to_the_nearest_grid_value(given_value, snapped):
    values = SENSIBLE["lgbm"] | {"learning_rate": given_value}
    assert SPACE.snap("lgbm", values) == (config("lgbm", learning_rate=snapped), 1)


@pytest.mark.parametrize("change", [{"layers": "3-3"}, {"alpha": "big"}, {"alpha": np.nan}, {"alpha": True}])
def test_what_cannot_be_snapped_is_refused(change):
    with pytest.raises(OffGrid, match=next(iter(change))):
        SPACE.snap("skmlp", SENSIBLE["skmlp"] | change)


def test_idle_parameters_make_no_new_model():
    plain = config("lgbm", boosting_type="gbdt_0")
    idle = config("lgbm", boosting_type="gbdt_0", subsample=0.5, drop_rate=0.9, min_child_weight=7)
    bagged = config("lgbm", boosting_type="gbdt_5")
    assert distinct([plain, idle, bagged]) == [plain, bagged]


def test_compound_values_become_the_libraries_own():
    assert config("lgbm", boosting_type="dart_5").effective.items() >= {
        ("boosting", "dart"),
        ("bagging_freq", 5),
    }
    assert "subsample" not in config("lgbm", boosting_type="goss").effective
    assert config("catboost", bootstrap_type="Bayesian_10").effective["bagging_temperature"] == 10
    assert config("skmlp", layers="256-128").effective["hidden_layer_sizes"] == [256, 128]
