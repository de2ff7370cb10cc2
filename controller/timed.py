"""Tasks that go by the clock."""

from .interfaces import Outcome, Sample, Task, Verdict


class FreeRun(Task):
    """The Task of merely lasting some time, for tests and experiments."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def ready(self, sample: Sample) -> bool:
        return True

    def reset(self, sample: Sample) -> None:
        pass

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        return Verdict(0.0, Outcome.COMPLETED if sample.time_s > self._seconds - 1e-6 else None)
