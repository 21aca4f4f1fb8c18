import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.studies.meta_icl import analysis
from lib.studies.meta_icl.bandit import agents, game, probit, study
from lib.studies.parameters import ParameterError

SIZES = {"episodes": 2, "tasks": 2, "trials": 3, "probe_episodes": 1, "probe_samples": 2, "seed": 0}


@pytest.fixture(scope="module")
def simulated():
    return agents.play_baselines(game.draw_plans(**SIZES | {"episodes": 400, "tasks": 5, "trials": 10}))


@given(st.lists(st.tuples(st.integers(0, 1), st.floats(-50, 50)), max_size=20))
def test_the_kalman_filter_equals_the_closed_form_posterior(pulls):
    beliefs = agents.Beliefs()
    for arm, reward in pulls:
        beliefs.update(arm, reward)
    for arm in (0, 1):
        rewards = [reward for pulled, reward in pulls if pulled == arm]
        variance = 1 / (1 / 64 + len(rewards) / 32)
        assert beliefs.variance[arm] == pytest.approx(variance)
        assert beliefs.mean[arm] == pytest.approx(variance * sum(rewards) / 32, abs=1e-9)


@pytest.mark.parametrize(
    ("agent", "overall", "last_trial"),
    [("greedy", 1.32, 0.65), ("UCB", 1.21, 0.41), ("Thompson", 1.67, 0.66)],
)
def test_regrets_agree_with_an_independent_simulation(simulated, agent, overall, last_trial):
    own = simulated[simulated["agent"] == agent]
    for rows, expected in ((own, overall), (own[own["trial"] == 10], last_trial)):
        regrets = rows.groupby("episode")["regret"].mean()
        assert regrets.mean() == pytest.approx(expected, abs=3 * regrets.sem())


@pytest.mark.parametrize(("agent", "weights"), [("UCB", [1, 1, 0]), ("Thompson", [0, 0, 1])])
def test_the_probit_recovers_an_agents_weights(simulated, agent, weights):
    found = study.strategies(simulated[simulated["agent"] == agent])
    margins = (found["high"] - found["low"]) / 2
    assert (abs(found["estimate"] - [*weights, 0, 0, 0]) < 1.5 * margins).all()  # three standard errors
    assert (margins[np.flatnonzero(weights)] < 0.2).all()


def test_the_probit_finds_a_strategy_that_changes_with_the_task(simulated):
    early, late = (
        simulated.query("agent == 'Thompson' and task < 3"),
        simulated.query("agent == 'UCB' and task > 3"),
    )
    mixed = simulated.loc[[*early.index, *late.index]].assign(agent="changing")
    assert study.strategies(mixed).set_index("term").loc["RU x task", "low"] > 0


def test_greedy_has_no_finite_weights(simulated):
    found = study.strategies(simulated.query("agent == 'greedy' and episode < 30"))
    assert found["estimate"].isna().all() and set(found["note"]) == {probit.SEPARATED}


def test_agents_that_reset_show_no_task_effect(simulated):
    effects = study.effects(simulated).query("regression == 'trial + task'")
    assert (effects.query("term == 'task'")["estimate"].abs() < 0.03).all()
    assert (effects.query("term == 'trial'")["high"] < -0.15).all()


@pytest.mark.parametrize(
    ("reply", "chosen_by"),
    [
        (lambda options: (options[1], (-1, -2)), "text"),
        (lambda options: (" the", (-2, -1)), "probability"),
        (lambda options: " the", "coin"),
    ],
)
def test_every_round_says_what_chose_its_arm(scripted, run, reply, chosen_by):
    asked = scripted(lambda request: reply(request.options) if request.options else " 4")
    plans = game.draw_plans(**SIZES)
    trials, priors = study.run_episodes(run, [{"model": "m"}], plans)
    own = trials[trials["agent"] == "m"]
    assert set(own["chosen_by"]) == {chosen_by}
    counts = study.regrets(own, "task")[["unparsed", "chosen_by_probability"]].sum().tolist()
    assert counts == [12 * (chosen_by == "coin"), 12 * (chosen_by == "probability")]
    assert priors["expected_payout"].tolist() == [4] * 4
    assert not any("guess" in request.prompt for request in asked if request.options)
    if chosen_by == "coin":
        assert set(study.strategies(own)["note"]) == {analysis.TOO_FEW}
    else:
        casino = plans[0].casinos[0]
        assert own["reward"].iloc[:3].tolist() == casino.rewards[:, 1].tolist()
        assert own["regret"].iloc[0] == pytest.approx(casino.means.max() - casino.means[1], abs=1e-3)


def test_no_letter_is_used_twice_in_an_episode():
    plan = game.draw_plans(**SIZES | {"tasks": 12})[0]
    assert len({letter for casino in plan.casinos for letter in casino.letters} - {"I", "U"}) == 24
    with pytest.raises(ParameterError, match="at most 12"):
        game.draw_plans(**SIZES | {"tasks": 13})
