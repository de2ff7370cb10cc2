"""Training: practise, validate on episodes of their own, and keep the best."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from ...controller.errors import BadInput, Unsuited
from ...policies.file import Origin, TrainedPolicy, Validation
from ...policies.learner import Diverged, Imitator, Learner, Replayer
from ...policies.registry import rule_from
from ...policies.rule import Rule, Tensors, nest, part
from ..live.news import Curve
from ..live.view import LiveView
from ..plants import choose_plant
from ..problem import Problem, Purpose, Recipe, Setup
from ..registry import AGENTS
from ..rollouts import Rollouts, play
from .audience import Audience
from .checkpoint import Checkpoint, Checkpoints, Progress
from .teachers import Teachers
from .workers import SharedRollouts, Worker, started


class _Finished(Exception):
    pass


def _most_simulators() -> int:
    import psutil

    return int(psutil.virtual_memory().total // 40_000_000)


def find_recipe(problem: Problem, agent: str, on: str) -> Recipe:
    try:
        return problem.recipe(agent, on)
    except Unsuited as error:
        suited = ", ".join(suited_agents(problem, on))
        others = f"These can: {suited}." if suited else "No agent can."
        raise BadInput(f"{agent} cannot learn {problem.name}: {error}. {others}") from error


def suited_agents(problem: Problem, on: str) -> Iterator[str]:
    for agent in AGENTS:
        with suppress(Unsuited):
            problem.recipe(agent, on)
            yield agent


class Training:
    """One training run. Whenever it stops, `best` is the best rule so far."""

    def __init__(
        self,
        problem: Problem,
        agent: str,
        *,
        on: str | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        init: TrainedPolicy | None = None,
        teachers: Sequence[Path | TrainedPolicy] = (),
        checkpoint: Path | None = None,
        comparable: bool = False,
        jobs: int | None = 1,
        ray_address: str | None = None,
    ) -> None:
        """A slow problem's rollouts run in `jobs` processes; in one for each core if it is None.

        A `comparable` training validates on the problem itself, whatever it practises on.
        """
        if ray_address and not problem.is_slow:
            raise BadInput(
                f"{problem.name} steps too quickly to gain from --ray. `polebox sweep --ray` "
                "shares whole trainings."
            )
        self._jobs, self._ray_address = jobs if problem.is_slow else 1, ray_address
        self.problem, self.agent, self.seed = problem, agent, seed
        self._checkpoints = Checkpoints(checkpoint) if checkpoint else None
        self.on = choose_plant(problem, on, problem.trains_on)
        self.recipe = find_recipe(problem, agent, self.on).adjusted(settings or {})
        self.budget, self._practised = self.recipe.budget, self.recipe.proxy or problem
        lanes = max(self.budget.validation, getattr(self.recipe.settings, "lanes", 1))
        if self.on == "pybullet" and not ray_address and lanes > (most := _most_simulators()):
            raise BadInput(f"lanes and validation may be at most {most}: each takes 30 MB here.")
        if comparable and self.recipe.finish:
            raise BadInput(
                f"{agent} learns {self._practised.name} and is then fitted to {problem.name}, so "
                f"it has no learning curve there. Compare it on {self._practised.name}."
            )
        self._validated = problem if comparable else self._practised
        init = init and init.for_rig(problem.rig)
        self._start = init.rule.learned() if init else None
        if init:
            problem.require_rule_of(init)
            if self._start is init.rule and (init.origin.based_on or init.origin.task) != (
                self._practised.based_on or self._practised.name
            ):
                self._require_same_view(init)
        if teachers and not hasattr(self.recipe.settings, "teacher_steps"):
            raise BadInput(f"{agent} does not learn from a teacher. dqn does.")
        self._teacher_names, self._teachers = (
            [each.name if isinstance(each, Path) else repr(each) for each in teachers],
            Teachers(teachers, problem),
        )
        self._generators = Purpose.LEARNER.rng(seed), Purpose.PRACTICE.rng(seed)
        self._resumed: tuple[Checkpoint, Tensors] | None = None
        self.progress = Progress()
        self.best: tuple[Validation, Rule] | None = None
        self.diverged = self.interrupted = False

    @property
    def reached(self) -> bool:
        return bool(self.best and self.budget.is_reached(self.best[0]) and not self.diverged)

    def refuse_unfit(self) -> None:
        """Raise now what making the learner would: a missing device, an --init of another kind."""
        self.recipe.make(Setup(self.recipe.settings, 1, np.random.default_rng(0), self._start))

    def _require_same_view(self, init: TrainedPolicy) -> None:
        """A learner goes on with its start's actions and inputs, which may not suit this task."""
        blank = self.recipe.make(Setup(self.recipe.settings, 1, np.random.default_rng(0), None))
        ours, theirs = (
            (blank.rule() if isinstance(blank, Learner) else blank).tensors(),
            init.rule.tensors(),
        )
        for name in sorted(ours.keys() & theirs.keys() & {"actions", "axes", "inputs.weights"}):
            if not np.array_equal(ours[name], theirs[name]):
                what = "actions" if name == "actions" else "inputs"
                raise BadInput(
                    f"--init holds a policy for {init.origin.task}, whose {what} "
                    f"are not those of {self.problem.name}."
                )

    def resume(self) -> bool:
        """Take up the checkpoint. Returns whether there was one."""
        if self._checkpoints and (found := self._checkpoints.take_up(self._origin())):
            self._resumed = stored, tensors = found
            self.progress = stored.progress
            self.best = stored.best, rule_from(stored.best_kind, part(tensors, "best"))
        return self._resumed is not None

    def discard_checkpoint(self) -> None:
        if self._checkpoints:
            self._checkpoints.discard()

    def interrupt(self) -> None:
        """Stop as soon as there is a policy to keep. Safe to call from a signal handler."""
        self.interrupted = True

    def run(
        self, on_check: Callable[[Validation], None] = lambda _: None, live: LiveView | None = None
    ) -> TrainedPolicy | None:
        """Being watched may slow it, and changes nothing of what it learns."""
        self._on_check, self._audience = on_check, Audience(live, self._practised)
        # More threads are slower on matrices this small, and may round differently.
        with (
            threadpool_limits(1),
            np.errstate(over="ignore", invalid="ignore"),
            started(self._jobs, self.budget.validation, self._ray_address) as self._workers,
        ):
            try:
                with suppress(_Finished):
                    while True:
                        self._attempt()
            except Diverged:
                self.diverged = True
            if (
                self.best
                and self.best[0].episodes < self.budget.validation
                and not self.interrupted
            ):
                steps, trials, *_ = (check := self.best[0])
                whole = self._validate(self.best[1], self._validated)._replace(
                    steps=steps, trials=trials
                )
                self.progress.curve[self.progress.curve.index(check)] = whole
                self.best = whole, self.best[1]
            if self.best and self.recipe.finish:
                rule = self.recipe.finish(self.best[1], Purpose.TUNING.rng(self.seed))
                self.best = self._validate(rule, self.problem), rule
        if self.best is None:
            return None
        self._show(self.best[1])
        (best, rule), curve = self.best, self.progress.curve
        ending = {"curve": curve, "best": best, "reached": self.reached}
        return TrainedPolicy(self.problem.policy(rule), self._origin().model_copy(update=ending))

    def _attempt(self) -> None:
        """One learner's share of the budget."""
        budget, progress, (learner_rng, practice_rng) = self.budget, self.progress, self._generators
        until = min(budget.steps, progress.restarted + budget.restart_every)
        steps, taught = until - progress.restarted, bool(self._teacher_names)
        learner = self.recipe.make(
            Setup(self.recipe.settings, steps, learner_rng, self._start, taught)
        )
        if self._start and not self.best:
            self._consider(self._start)
        if not isinstance(learner, Learner):
            self._consider(learner)
            raise _Finished
        workers = self._workers
        if isinstance(learner, Replayer) and not self._ray_address:
            workers = workers[1:] or workers  # this process is busy with replay
        practice = partial(
            self._rollouts, self._practised, Purpose.PRACTICE, practice_rng, learner.lanes, workers
        )
        if taught and isinstance(learner, Imitator) and not self._resumed:
            steps = self.recipe.settings.teacher_steps
            learner.imitate(self._teachers.lessons(learner.lanes, steps, learner.actions, practice))
            self._consider(learner.rule())
        with closing(practice()) as rollouts:
            if learner.lanes > 1:
                rollouts.stagger(learner_rng)
            self._restore(learner, rollouts)
            while progress.steps < until:
                steps = min(budget.check_every, until - progress.steps)
                for piece in self._audience.pieces(learner, progress.steps, steps):
                    self._practise(learner, rollouts, piece)
                    if self.interrupted:
                        break
                self._consider(learner.rule())
                self._store(learner, rollouts)
        if progress.steps >= budget.steps or (self.best and not budget.restarts(self.best[0])):
            raise _Finished
        progress.restarted = progress.steps

    def _rollouts(
        self, problem: Problem, purpose: Purpose, rng: Generator, lanes: int, workers: list[Worker]
    ) -> Rollouts:
        make = partial(problem.rollouts, self.on, purpose)
        return SharedRollouts(workers, make, rng, lanes) if problem.is_slow else make(rng, lanes)

    def _practise(self, learner: Learner, rollouts: Rollouts, steps: int) -> None:
        self._stop_if_asked()
        if not rollouts.practise(learner, steps):
            replayer = learner if isinstance(learner, Replayer) else None
            for taken in range(0, steps, learner.lanes):
                self._stop_if_asked()
                if self.interrupted:  # before any validation: keep what there is
                    steps = taken
                    break
                self._audience.glimpse(learner, self.progress.steps + taken)
                commands = learner.explore(rollouts.observations)
                if isinstance(rollouts, SharedRollouts) and replayer:
                    replayer.remember(rollouts.step(commands, meanwhile=replayer.replay))
                else:
                    learner.learn(rollouts.step(commands))
        self.progress.steps += steps
        for trial in rollouts.trials:
            self.progress.trials += 1
            if trial.completed and not self.progress.first_success:
                self.progress.first_success = self.progress.trials
        rollouts.trials.clear()

    def _consider(self, rule: Rule) -> None:
        budget, curve = self.budget, self.progress.curve
        most_failures = budget.most_failures(self.progress.steps)
        curve.append(
            check := self._validate(rule, self._validated, self._stop_if_asked, most_failures)
        )
        if self.best is None or budget.score(check) > budget.score(self.best[0]):
            self.best = check, rule
        self._on_check(check)
        self._show(rule)
        if self.best[0] is check and budget.is_enough(check):
            raise _Finished
        if len(curve) > 1 and budget.is_enough_twice(*curve[-2:]):
            raise _Finished

    def _validate(
        self,
        rule: Rule,
        problem: Problem,
        poll: Callable[[], None] = lambda: None,
        most_failures: int = 10**9,
    ) -> Validation:
        """Play the same episodes each time, side by side."""
        episodes, rng = self.budget.validation, Purpose.VALIDATION.rng(self.seed)
        if exact := problem.expected(rule):
            successes = round(exact.completed * episodes)
            return Validation(
                self.progress.steps, self.progress.trials, successes, episodes, exact.earned, 0.0
            )
        rounds = math.ceil(episodes / problem.most_lanes)
        lanes = math.ceil(episodes / rounds)
        opened = self._rollouts(problem, Purpose.VALIDATION, rng, lanes, self._workers)
        with closing(opened) as rollouts:
            played = rollouts.try_out(rule, most_failures) or play(rule, rollouts, poll, rounds)
        earned, completed = np.transpose(played[:episodes])
        if not np.isfinite(earned).all():
            raise BadInput(f"a reward of {problem.name} was not a finite number.")
        steps, trials = self.progress.steps, self.progress.trials
        return Validation(
            steps,
            trials,
            int(completed.sum()),
            len(earned),
            float(earned.mean()),
            float(earned.std()),
        )

    def _show(self, rule: Rule) -> None:
        if self.best:
            progress, every = self.progress, self.budget.restart_every
            curve = Curve(progress.curve, self.best[0], every, self.problem.has_success)
            self._audience.validated(rule, progress.steps, curve)

    def _stop_if_asked(self) -> None:
        self._audience.listen()
        if self.interrupted and self.best:
            raise _Finished

    def _origin(self) -> Origin:
        return Origin(
            **self.problem.about(),
            agent=self.agent,
            on=self.on,
            seed=self.seed,
            settings=asdict(self.recipe.settings) | asdict(self.budget),
            teachers=self._teacher_names,
        )

    def _store(self, learner: Learner, rollouts: Rollouts) -> None:
        if self._checkpoints and self.best:
            check, rule = self.best
            parts = {
                "best": rule.tensors(),
                "learner": learner.snapshot(),
                "lanes": rollouts.snapshot(),
            }
            checkpoint = Checkpoint(
                format=2,
                origin=self._origin(),
                progress=self.progress,
                best=check,
                best_kind=rule.kind,
                generators=[dict(rng.bit_generator.state) for rng in self._generators],
            )
            self._checkpoints.save(checkpoint, nest(parts))

    def _restore(self, learner: Learner, rollouts: Rollouts) -> None:
        if self._resumed:
            (stored, tensors), self._resumed = self._resumed, None
            for rng, state in zip(self._generators, stored.generators, strict=True):
                rng.bit_generator.state = state
            learner.restore(part(tensors, "learner"))
            if not rollouts.restore(part(tensors, "lanes")):
                learner.abandon_episodes()
