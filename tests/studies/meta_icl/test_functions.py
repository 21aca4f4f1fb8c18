import numpy as np
import pytest
from sklearn.linear_model import Ridge

from lib.studies.meta_icl.conclusions import conclude
from lib.studies.meta_icl.example import play_one
from lib.studies.meta_icl.functions import baselines, figures, game, study
from lib.studies.meta_icl.similarity import plot_similarity
from lib.studies.parameters import ParameterError

SIZES = {"episodes": 3, "tasks": 3, "trials": 2, "probe_episodes": 1, "probe_points": 3, "seed": 0}


def transcript(plan):
    return game.OPENING + "".join(
        game.heading(position) + "".join(map(game.line, machine.x, machine.y))
        for position, machine in enumerate(plan.machines)
    )


@pytest.fixture(scope="module")
def simulated():
    return baselines.play_baselines(
        game.draw_plans(["linear"], **SIZES | {"episodes": 60, "tasks": 5, "trials": 5})
    )


def test_the_default_prior_gives_ridge_regression():
    x, y = np.array([3, 50, 71]), np.array([-105.0, -201.3, -240.9])
    mean, root = baselines.posterior(game.Prior((0, 0), (1, 1)), x, y)
    design = np.column_stack([np.ones(3), x])
    assert mean == pytest.approx(Ridge(alpha=1, fit_intercept=False).fit(design, y).coef_)
    assert root @ root.T == pytest.approx(np.linalg.inv(design.T @ design + np.eye(2)))


def test_a_learner_that_pools_shows_a_task_effect_and_one_that_resets_shows_none(simulated):
    effects = study.effects(simulated).query("regression == 'trial + task'").set_index(["agent", "term"])
    assert effects.loc[(baselines.POOLED, "task"), "high"] < -10
    for agent in (baselines.TRUE, baselines.DEFAULT):
        assert effects.loc[(agent, "task"), "low"] < 0 < effects.loc[(agent, "task"), "high"]
        assert effects.loc[(agent, "trial"), "high"] < 0


def test_the_control_credits_pooling_to_learning_and_not_to_format(simulated):
    gains = study.gains(simulated).set_index("gain")
    assert gains.loc["learning", "low"] > 50
    assert gains.loc["format", "estimate"] < 0


def test_sampled_predictions_miss_by_root_two_times_as_much():
    plans = game.draw_plans(["linear"], **SIZES | {"episodes": 500})[::3]
    errors = [
        np.mean(
            [
                row["absolute_error"]
                for plan in plans
                for row in baselines.predictions(baselines.TRUE, plan, sample)
            ]
        )
        for sample in (False, True)
    ]
    assert errors[1] / errors[0] == pytest.approx(np.sqrt(2), rel=0.08)


def test_the_contexts_end_in_the_same_task_and_more_episodes_change_no_earlier_one():
    plans = game.draw_plans(["quadratic"], **SIZES)
    assert [len(plan.machines) for plan in plans[:3]] == [3, 3, 1]
    assert len({tuple(plan.machines[-1].y) for plan in plans[:3]}) == 1
    longer = game.draw_plans(["linear", "quadratic"], **SIZES | {"episodes": 5})
    assert transcript(longer[3]) == transcript(plans[0])


def test_the_history_holds_true_values_and_no_answer(scripted, run):
    asked = scripted(lambda request: " 7777.0")
    plans = game.draw_plans(["linear"], **SIZES)
    trials, priors = study.run_episodes(run, [{"model": "lab/m"}], plans, sample_baselines=False)
    transcripts = [transcript(plan) for plan in plans]
    for request in asked:
        if request.temperature == 0:
            assert request.prompt.endswith("y =") and any(
                text.startswith(request.prompt) for text in transcripts
            )
    assert max(request.prompt.count("7777.0") for request in asked) == 2  # a probe reads its own answers
    assert priors["x"].tolist() == [1, 50, 100] * 3
    own = trials[trials["model"] == "lab/m"]
    assert len(own) == 3 * (3 + 1 + 1) * 2
    assert own["absolute_error"].tolist() == pytest.approx((7777 - own["y"]).tolist())


def test_the_example_shows_each_reply_on_its_line_and_the_full_run_reuses_them(scripted, run):
    asked = scripted(lambda request: f" {len(request.prompt)}.5")
    plans = game.draw_plans(["linear"], **SIZES)
    episode = play_one(run, {"model": "m"}, game.script, plans[0])
    lines = [line.split("<- m wrote ") for line in episode.transcript().splitlines() if "<-" in line]
    assert [reply for _, reply in lines] == [f"' {number}'" for number in episode.rows["prediction"]]
    assert [line.split(",")[0] for line, _ in lines] == [f"x = {x}" for x in episode.rows["x"]]
    study.run_episodes(run, [{"model": "m"}], plans, sample_baselines=False)
    assert len(asked) == len(set(asked))


def test_replies_with_no_number_are_counted_and_still_drawn(scripted, run):
    scripted(lambda request: " unknown")
    study.run_episodes(run, [{"model": "m"}], game.draw_plans(["linear"], **SIZES), sample_baselines=False)
    trials, priors = run.table("99_test/trials"), run.table("99_test/priors")
    errors = study.errors(trials, "task").query("agent == 'm'")
    assert errors["unparsed"].tolist() == [6, 6, 6] and errors["mean_absolute_error"].isna().all()
    assert set(trials["unparsed_text"].dropna()) == {" unknown"}
    assert (
        "18 of 18 replies are unscored" in figures.plot_family(trials, priors, "linear").axes[1].get_xlabel()
    )
    assert "m: nothing was answered" in conclude(study.gains(trials), "error")
    assert "no estimate" in plot_similarity(study.effects(trials)).axes[0].texts[0].get_text()


@pytest.mark.parametrize(("families", "change"), [(["cubic"], {}), ([], {}), (["linear"], {"tasks": 1})])
def test_bad_sizes_are_named(families, change):
    with pytest.raises(ParameterError, match=next(iter(change), "families")):
        game.draw_plans(families, **SIZES | change)
