"""What every Plant and every Problem promises, as tests.

To hold one of your own to it, subclass the contract in a pytest file, under a name that begins with
`Test`, and give it a `plant` or a `problem` fixture.
"""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from ..controller.errors import Unsuited
from ..controller.interfaces import INDEX, Floats, Outcome, Plant, Sample
from ..controller.loop import Episode
from ..policies.file import Origin, TrainedPolicy, load_policy
from ..policies.learner import Learner
from ..policies.policy import Script
from .deploy import open_bench
from .problem import Problem, Purpose, Setup
from .registry import AGENTS
from .training.trainer import suited_agents


def _start(plant: Plant) -> Sample:
    return plant.start(lambda sample: True)


def _step(plant: Plant, command: Floats) -> Sample:
    plant.submit(command)
    return plant.collect()


def _nudge(plant: Plant, strength: float = 0.25) -> Floats:
    """A small command towards each channel's upper bound, or its lower."""
    low, high = np.transpose([channel.bounds or (-1.0, 1.0) for channel in plant.spec.command])
    nudge = (low + high) / 2 + strength * (high - low) / 2
    is_index = [channel.unit == INDEX for channel in plant.spec.command]
    return np.asarray(np.where(is_index, low if strength < 0 else high, nudge))


class PlantContract:
    def test_an_episode_begins_at_tick_zero(self, plant: Plant) -> None:
        for _ in range(2):
            sample = _start(plant)
            assert (sample.tick, sample.time_s, sample.fault) == (0, 0, None)
            _step(plant, _nudge(plant, 0))
            plant.stop()

    def test_samples_fit_the_spec(self, plant: Plant) -> None:
        for sample in _start(plant), _step(plant, _nudge(plant)):
            assert sample.measured.shape == (sum(math.prod(c.shape) for c in plant.spec.measured),)
            assert sample.applied.shape == (len(plant.spec.command),)
            assert np.isfinite(sample.measured).all()

    def test_time_passes_in_whole_periods_and_gaps_are_counted(self, plant: Plant) -> None:
        before = _start(plant)
        for _ in range(5):
            sample = _step(plant, _nudge(plant, 0))
            assert 1 <= sample.tick - before.tick <= max(1, sample.missed)
            assert math.isclose(sample.time_s, sample.tick * plant.spec.period_s)
            assert sample.host_time_s >= before.host_time_s
            before = sample

    def test_it_reports_the_command_in_force_and_responds_to_it(self, plant: Plant) -> None:
        first, command = _start(plant), _nudge(plant)
        samples = [_step(plant, command) for _ in range(5)]
        assert np.allclose(samples[-1].applied, command, atol=0.002)
        if np.array_equal(samples[-1].measured, first.measured):  # that way may be barred
            samples = [_step(plant, _nudge(plant, -0.25)) for _ in range(5)]
        assert not np.array_equal(samples[-1].measured, first.measured)

    def test_samples_are_the_callers_to_keep(self, plant: Plant) -> None:
        first, command = _start(plant), _nudge(plant)
        later = _step(plant, command)
        assert not np.shares_memory(first.measured, later.measured)
        assert not np.shares_memory(first.applied, later.applied)
        assert not np.shares_memory(command, later.applied)

    def test_it_takes_no_command_outside_an_episode(self, plant: Plant) -> None:
        plant.stop()
        with pytest.raises(RuntimeError):
            plant.submit(_nudge(plant))
        _start(plant)
        plant.stop()
        plant.stop()
        with pytest.raises(RuntimeError):
            plant.submit(_nudge(plant))


class ProblemContract(PlantContract):
    """Its quickest plant keeps the PlantContract, and every agent that suits it gives a policy."""

    MOST_STEPS = 30_000  # in an episode

    @pytest.fixture
    def plant(self, problem: Problem) -> Iterator[Plant]:
        with problem.plant(problem.trains_on[0], Purpose.RUN, Purpose.RUN.rng(0)) as plant:
            yield plant

    def _play(
        self, problem: Problem, seed: int, seconds: float | None = None
    ) -> tuple[Episode, Floats]:
        """With one command throughout. Returns all that a policy would have seen, too."""
        rng, seen = Purpose.EVALUATION.rng(seed), []
        with (
            problem.plant(problem.trains_on[0], Purpose.EVALUATION, rng) as plant,
            Episode(plant, problem.task(seconds, rng), problem.guard()) as episode,
        ):
            while not episode.outcome:
                assert episode.steps < self.MOST_STEPS, "the task never gives an outcome"
                seen.append(episode.sample.seen)
                assert math.isfinite(episode.step(_nudge(plant)))
        return episode, np.array(seen)

    def test_a_policy_is_given_what_the_spec_says(self, problem: Problem) -> None:
        channels, (_, seen) = problem.spec.measured + problem.spec.setpoint, self._play(problem, 0)
        assert seen.shape[1] == sum(math.prod(channel.shape) for channel in channels)
        assert np.isfinite(seen).all()

    def test_a_seed_decides_an_episode(self, problem: Problem) -> None:
        (first, seen), (second, again) = self._play(problem, 1), self._play(problem, 1)
        assert first.total_reward == second.total_reward
        assert np.array_equal(seen, again)

    def test_an_episode_ends_one_way_and_in_the_time_that_it_is_given(
        self, problem: Problem
    ) -> None:
        episode, _ = self._play(problem, 0, seconds=3 * problem.spec.period_s)
        assert episode.steps <= 3
        assert episode.terminated != episode.truncated

    def test_the_guard_trips_on_a_command_that_is_no_number(
        self, problem: Problem, plant: Plant
    ) -> None:
        with Episode(plant, problem.task(None, Purpose.RUN.rng(0)), problem.guard()) as episode:
            episode.step(np.full(len(problem.spec.command), math.nan))
        assert (episode.outcome, episode.steps, episode.valid) == (Outcome.TRIPPED, 0, False)

    def test_training_steps_as_the_loop_does(self, problem: Problem, plant: Plant) -> None:
        """It would not if `rollouts` passed over the task, the guard or the plant."""
        on, purpose = problem.trains_on[0], Purpose.VALIDATION
        with (
            closing(problem.rollouts(on, purpose, purpose.rng(0), 1)) as own,
            closing(Problem.rollouts(problem, on, purpose, purpose.rng(0), 1)) as looped,
        ):
            for _ in range(20):
                ours, theirs = (each.step(_nudge(plant)[None]) for each in (own, looped))
                assert all(np.allclose(a, b) for a, b in zip(ours, theirs, strict=True))
                if ours.done.any():
                    break

    def test_its_best_agent_suits_it(self, problem: Problem) -> None:
        assert problem.best_agent in suited_agents(problem, problem.trains_on[0])

    @pytest.mark.parametrize("agent", AGENTS)
    def test_an_agent_gives_a_policy_that_survives_its_file(
        self, problem: Problem, agent: str, tmp_path: Path
    ) -> None:
        try:
            recipe = problem.recipe(agent, problem.trains_on[0])
        except Unsuited as error:
            assert str(error)  # noqa: PT017
            return
        rng, lanes = (
            Purpose.LEARNER.rng(0),
            {"lanes": 2} if hasattr(recipe.settings, "lanes") else {},
        )
        made = recipe.make(Setup(recipe.adjusted(lanes).settings, 64, rng, None))
        if isinstance(made, Learner):
            practised = recipe.proxy or problem
            with closing(
                practised.rollouts(problem.trains_on[0], Purpose.PRACTICE, rng, made.lanes)
            ) as rollouts:
                for _ in range(32):
                    made.learn(rollouts.step(made.explore(rollouts.observations)))
            made = made.rule()
        origin = Origin(
            **problem.about(), agent=agent, on=problem.trains_on[0], seed=0, settings={}
        )
        policy = TrainedPolicy(problem.policy(made), origin)
        policy.save(tmp_path / "policy")
        loaded = load_policy(tmp_path / "policy")
        for seen in self._play(problem, 0, seconds=5 * problem.spec.period_s)[1]:
            assert np.array_equal(loaded.command(seen), policy.command(seen))

    def test_a_run_is_recorded_and_drawn(self, problem: Problem, tmp_path: Path) -> None:
        if problem.spec.measured[0].shape:
            pytest.skip("a recording holds no images")
        with open_bench(problem, problem.trains_on[0]) as bench:
            steady = Script(problem.spec, lambda *_: _nudge(bench.plant))
            ran = bench.run(steady, 5 * problem.spec.period_s, tmp_path / "run.csv")
        assert ran.recording
        assert problem.draw_run(ran.recording).exhibits
