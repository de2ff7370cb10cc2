"""The Q-learning family on mazes, where the right answers are known."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from polebox.lab.contract import PlantContract
from polebox.lab.lookup import find_problem
from polebox.lab.problem import Purpose, Setup
from polebox.lab.training.trainer import Training
from polebox.policies.tabular import passive

WORLD = find_problem("grid")
UP, RIGHT, DOWN, LEFT = range(4)
PUBLISHED = {
    (1, 3): (0.812, RIGHT), (2, 3): (0.868, RIGHT), (3, 3): (0.918, RIGHT),
    (1, 2): (0.762, UP), (3, 2): (0.660, UP),
    (1, 1): (0.705, UP), (2, 1): (0.655, LEFT), (3, 1): (0.611, LEFT), (4, 1): (0.388, LEFT),
}  # fmt: skip


class TestGridPlant(PlantContract):
    @pytest.fixture
    def plant(self, tmp_path):
        (tmp_path / "maze").write_text("+1 . . . . . . S")
        problem = find_problem("grid", tmp_path / "maze")
        return problem.plant("fast", Purpose.RUN, np.random.default_rng(0))


def practised(problem, agent, steps, seed=0, **changes):
    """The learner, and its trials."""
    recipe = problem.recipe(agent, "fast").adjusted(changes)
    learner = recipe.make(Setup(recipe.settings, steps, Purpose.LEARNER.rng(seed), None))
    rollouts = problem.rollouts("fast", Purpose.PRACTICE, Purpose.PRACTICE.rng(seed), learner.lanes)
    for _ in range(0, steps, learner.lanes):
        learner.learn(rollouts.step(learner.explore(rollouts.observations)))
    return learner, rollouts.trials


def regret(problem, learner):
    return problem.best_utility - next(iter(problem.under(learner.rule()).values()))[0]


def test_solving_the_model_gives_the_published_utilities():
    assert {
        cell: (round(WORLD.optimal[cell][0], 3), WORLD.optimal[cell][1]) for cell in PUBLISHED
    } == PUBLISHED


def test_td_reproduces_the_worked_trace():
    cells = [(1, 1), (1, 2), (1, 3), (1, 2), (1, 3), (2, 3), (3, 3), (4, 3)]
    boxes = np.array([4 * y + x for x, y in cells])
    walk = boxes, np.array([-0.1] * 7 + [1]), np.roll(boxes, -1), np.arange(8) == 7
    written = [
        passive.by_td(passive.Walk(*(each[: i + 1] for each in walk)), 20, 1.0, lambda _: 0.5)[box]
        for i, box in enumerate(boxes)
    ]
    assert written == pytest.approx([-0.05, -0.05, -0.075, -0.1125, -0.0875, -0.05, -0.05, 0.5])


@pytest.mark.parametrize(
    ("agent", "changes"),
    [
        ("q", {}),
        ("q", {"trace": 0.7}),
        ("model-based", {}),
        ("actor-critic", {}),
        ("dqn", {"priority": 0.6}),
        ("dqn", {"optimiser": "soap", "double": False, "weight_decay": 0.1, "huber": 4}),
        ("dqn", {"explore": "softmax", "temperature": 0.2}),
    ],
)
def test_each_learner_finds_a_good_way_out(agent, changes):
    assert regret(WORLD, practised(WORLD, agent, 12_000, **changes)[0]) < 0.02


@pytest.mark.parametrize("agent", ["q", "model-based"])
@pytest.mark.parametrize("change", [("-1\n", "-100\n"), ("+1", "+100"), ("-0.04", "-0.001")])
def test_rewards_of_any_size_lead_out(tmp_path, data, agent, change):
    (tmp_path / "maze").write_text((data / "maze-1.txt").read_text().replace(*change))
    training = Training(
        find_problem("grid", tmp_path / "maze"),
        agent,
        settings={"steps": 25_000, "check_every": 10**6},
    )
    training.run()
    assert training.reached
    assert training.best[0].successes > 90


def test_a_deep_pit_does_not_make_wandering_a_success(tmp_path):
    (tmp_path / "maze").write_text("-1000 . . . . S . . . . +1")
    training = Training(find_problem("grid", tmp_path / "maze"), "q", settings={"steps": 1})
    training.run()
    assert not training.reached


def test_sweeping_keeps_each_value_that_of_the_counted_model():
    m = practised(WORLD, "model-based", 600, tolerance=1e-6, sweeps=50)[0].memory
    future = np.zeros(m.values.size)
    np.add.at(future, m.sources, m.counts * m.values.max(axis=1, keepdims=True))
    inside = [3 * (x - 1) + y - 1 for x, y in PUBLISHED]
    totals = 2 * 1.0 - 0.04 * (m.visits - 2) + future.reshape(-1, 4)  # with the prior's two visits
    assert m.visits[inside].sum() > 500
    assert np.allclose(m.values[inside], (totals / m.visits)[inside], atol=1e-3)


@pytest.mark.parametrize(
    ("explore", "locks_on"),
    [("greedy", True), ("epsilon", False), ("softmax", False), ("ucb", False)],
)
def test_only_greed_locks_on_to_the_worse_route(explore, locks_on):
    problem = find_problem("grid", "two-routes")
    learner, _ = practised(problem, "q", 12_000, explore=explore, optimism=0)
    assert (regret(problem, learner) > 0.5) == locks_on


def test_the_lower_bound_takes_fewer_falls():
    def falls(explore):
        trials = practised(find_problem("grid", "cliff"), "q", 10_000, explore=explore)[1]
        assert sum(trial.completed for trial in trials) > 200
        return sum(not trial.completed for trial in trials)

    assert 2 * falls("lcb") < falls("epsilon")


@pytest.fixture(scope="module")
def best(tmp_path_factory):
    path = tmp_path_factory.mktemp("grid") / "best"
    Training(WORLD, "model-based", settings={"validation": 5}).run().save(path)
    return path


def test_both_passive_methods_find_the_utilities_of_what_they_keep_visiting(cli, best):
    found = cli("utilities", best, "--episodes=8000", "--out=u.csv", "--json").json["boxes"]
    busy = [each for each in found if each["visits"] > 8000 and tuple(each["box"]) in PUBLISHED]
    assert len(busy) == 5
    for each in busy:
        assert [each["model"], each["td"]] == pytest.approx(
            [PUBLISHED[tuple(each["box"])][0]] * 2, abs=0.02
        )
    assert len(Path("u.csv").read_text().splitlines()) == 1 + len(found)


def test_a_recording_gives_its_own_return_and_must_be_the_policys(cli, best, data):
    steps = cli("run", best, "--on=fast", "--record=run.csv", "--json").json["steps"]
    found = cli("utilities", best, "run.csv", "--json").json["boxes"]
    assert found[0]["box"] == [1, 1]
    assert found[0]["model"] == pytest.approx(1 - 0.04 * (steps - 1))
    cli("run", "balance", "--on=fast", "--seconds=1", "--record=other.csv")
    assert "a recording of balance" in cli("utilities", best, "other.csv").err
    assert "another policy" in cli("utilities", data / "balance-q-1.safetensors", "other.csv").err
    assert "only a table" in cli("utilities", "balance").err


def test_the_report_draws_the_utilities(cli, best):
    assert cli("report", best, "--out=page.html").status == 0
    assert re.findall("<h2>(.*)</h2>", Path("page.html").read_text()) == [
        "Learning curve",
        "Utilities",
    ]


def test_compare_tells_methods_apart(cli):
    methods = "q:optimism=0,explore=greedy,validation=20", "model-based:validation=20"
    ran = cli(
        "compare", "grid", *methods, "--rig=two-routes", "--seeds=2", "--steps=2000", "--json"
    )
    greedy, planner = (each["last"] for each in ran.json["methods"])
    assert greedy["mean"] + greedy["margin"] < planner["mean"] - planner["margin"]
    assert Path(ran.json["picture"]).read_bytes().startswith(b"\x89PNG")
    with Path("compare/results.csv").open() as file:
        last = [float(row["last_return"]) for row in csv.DictReader(file)]
    assert sum(last[:2]) / 2 == pytest.approx(greedy["mean"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("compare grid q:trace", "a method reads like"),
        ("compare swingup q dqn", "Compare it on balance"),
        ("compare balance q lqr", "lqr takes no steps"),
        ("train grid --agent dqn --explore ucb --out p", "'greedy', 'epsilon' or 'softmax'"),
        ("train grid --agent boxes --out p", "boxes cannot learn grid"),
        ("train grid --agent q --teacher balance --out p", "q does not learn from a teacher"),
        ("train grid --agent dqn --teacher hand-spin --out p", "made for a hand"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_cause(cli, command, cause):
    ran = cli(*command.split())
    assert ran.status == 2
    assert cause in ran.err
