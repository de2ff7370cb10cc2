"""Tasks that go by the clock."""

from .interfaces import Floats, Outcome, Sample, Task, Verdict


class FreeRun(Task):
    """The Task of merely lasting some time, for tests and experiments."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        return Verdict(0.0, Outcome.COMPLETED if sample.time_s > self._seconds - 1e-6 else None)


class TimeLimit(Task):
    """Ends another task after so long, whether or not that one looks at the clock."""

    def __init__(self, task: Task, seconds: float) -> None:
        self._task, self._clock = task, FreeRun(seconds)

    def ready(self, sample: Sample) -> bool:
        return self._task.ready(sample)

    def reset(self, sample: Sample) -> None:
        self._task.reset(sample)

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        verdict = self._task.judge(sample, limited)
        outcome = verdict.outcome or self._clock.judge(sample, limited).outcome
        return verdict._replace(outcome=outcome)

    def setpoint(self) -> Floats:
        return self._task.setpoint()

    def figures(self) -> dict[str, float]:
        return self._task.figures()
