"""Where a training puts its policy."""

from contextlib import suppress
from pathlib import Path

from ...controller.errors import BadInput
from ...controller.outputs import POLICY, Output
from ...policies.file import TrainedPolicy, load_policy


class PolicyOutput:
    """A policy that failed or was cut short does not take the place of one that did neither."""

    def __init__(self, path: Path, *inputs: str | Path | None) -> None:
        self._wanted = Output(path, POLICY, *inputs)
        self._spare = Output(path.with_stem(f"{path.stem}.unfinished"), POLICY)
        self.path = path  # where the last one went

    @property
    def note(self) -> list[str]:
        wanted = self._wanted.path
        return [f"The good policy in {wanted} was left in place."] if self.path != wanted else []

    def save(self, policy: TrainedPolicy, is_finished: bool) -> None:
        output = self._wanted if is_finished or not self._holds_a_good_one() else self._spare
        output.write(policy.to_bytes())
        self.path = output.path
        if output is self._wanted and self._spare.is_ours:
            self._spare.path.unlink()

    def _holds_a_good_one(self) -> bool:
        if self._wanted.path.exists() and not self._wanted.is_ours:
            with suppress(BadInput):
                return load_policy(self._wanted.path).origin.reached is not False
        return False
