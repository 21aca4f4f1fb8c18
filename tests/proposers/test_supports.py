from collections import Counter

import numpy as np
import pytest

from lib.ensemble.trainer import Trainer
from lib.proposers.supports import Member, Support, context_random, eligible, nearest, read_authors_folder
from tests.problems import SPACE, config, problem


def support(name, regression=True, depths=(1,), **metadata):
    return Support(name, regression, metadata, [Member(config("xgboost", max_depth=d), 0, 0) for d in depths])


def test_supports_are_other_tasks_of_the_same_type():
    supports = [support("Crab-Age"), support("kaggle_abalone"), support("kaggle_churn", regression=False)]
    assert eligible(supports, "kaggle_crab_age", regression=True) == supports[1:2]
    with pytest.raises(ValueError, match="no other classification task"):
        eligible(supports, "kaggle_churn", regression=False)


def test_context_random_draws_ten_distinct_members_evenly():
    supports = [support("a", depths=range(1, 16)), support("b", depths=range(10, 21))]
    draws = [context_random(supports, np.random.default_rng(seed)) for seed in range(200)]
    depths = [{each.values["max_depth"] for each in draw} for draw in draws]
    counts = Counter(depth for draw in depths for depth in draw)
    assert {len(draw) for draw in depths} == {10} and set(counts) == set(range(1, 21))
    assert min(counts.values()) > 70 and max(counts.values()) < 130


def test_the_nearest_task_is_judged_by_ratios():
    supports = [support("tiny", n_train=10, width=5), support("large", n_train=3000, width=5)]
    assert nearest(supports, {"n_train": 1000, "width": 5}).name == "large"


def test_a_folder_in_another_format_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="top_10_submissions"):
        read_authors_folder(tmp_path, SPACE)


@pytest.mark.slow
def test_all_79_published_configurations_parse_and_train(reference_data):
    supports = read_authors_folder(reference_data / "published_context", SPACE)
    families = Counter(each.family for support in supports for each in support.configs)
    assert families == {"lgbm": 44, "catboost": 17, "skmlp": 10, "xgboost": 8}
    for each in supports:
        trials = Trainer().train(
            problem("regression" if each.regression else "binary", rows=40), each.configs
        )
        assert [trial.reason for trial in trials if not trial.trained] == []
