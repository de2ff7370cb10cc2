"""Many trainings at once, on local processes or on Ray, with the same results either way."""

import csv
import io
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ...controller.errors import BadInput
from ...controller.outputs import POLICY, RESULTS, Output, keep_in_subfolder, make_folder
from ..evaluate import evaluate
from ..registry import Apparatus, find_problem
from ..training.cluster import connected_ray
from ..training.trainer import Training

MOST_RUNS = 1000
CURVES = "curves.png"


class Job(NamedTuple):
    task: str
    rig: Apparatus
    agent: str
    seed: int
    settings: dict[str, str]
    episodes: int  # to evaluate it on, if any
    teachers: tuple[Path, ...] = ()
    comparable: bool = False

    def training(self) -> Training:
        problem = find_problem(self.task, self.rig)
        return Training(
            problem,
            self.agent,
            seed=self.seed,
            settings=self.settings,
            teachers=self.teachers,
            comparable=self.comparable,
        )


Row = dict[str, Any]
Done = tuple[Row, bytes | None]  # and the policy file
Work = Callable[[Job], Done]
Finished = Generator[tuple[int, Callable[[], Done]], None, None]  # each job's index and result


def plan(job: Job, seeds: Sequence[int], choices: Mapping[str, Sequence[str]]) -> list[Job]:
    """Every seed with every combination of settings. Refuses a wrong one before any runs."""
    jobs: list[Job] = []
    for values in itertools.product(*choices.values()):
        if len(jobs) + len(seeds) > MOST_RUNS:
            raise BadInput(f"a sweep may have at most {MOST_RUNS} runs.")
        job = job._replace(settings=dict(zip(choices, values, strict=True)))
        job.training()
        jobs += [job._replace(seed=seed) for seed in seeds]
    return jobs


def train_and_evaluate(job: Job) -> Done:
    training = job.training()
    policy = training.run()
    status = "diverged" if training.diverged else "reached" if training.reached else "short"
    row: Row = {"status": status, "steps": training.progress.steps}
    returns = [check.mean_return for check in training.progress.curve if check.steps]
    if job.comparable and returns:
        row |= {"last_return": returns[-1], "return_over_the_curve": fmean(returns)}
    if policy is None or not job.episodes:
        return row, policy.to_bytes() if policy else None
    found = evaluate(policy, training.problem, training.on, job.episodes)
    row |= {"episodes": found.episodes, "successes": found.successes}
    return row | {"mean_return": found.mean_return}, policy.to_bytes()


def sweep(
    jobs: Sequence[Job],
    folder: Path,
    workers: int,
    ray_address: str | None = None,
    on_done: Callable[[Row], None] = lambda _: None,
    work: Work = train_and_evaluate,
) -> list[Row]:
    """Each run's policy and row are on disk as soon as it ends."""
    table, rows = _prepare(folder), dict[int, Row]()
    finished = _on_ray(work, jobs, ray_address) if ray_address else _locally(work, jobs, workers)
    with closing(finished):
        for index, result in finished:
            job, name = jobs[index], f"run-{index:03}.safetensors"
            try:
                row, policy = result()
            except Exception as error:  # a dead worker loses only its own run
                row, policy = {"status": "lost", "error": f"{type(error).__name__}: {error}"}, None
            if policy:
                Output(folder / name, POLICY).write(policy)
            row = {"run": index, "agent": job.agent, "seed": job.seed, **job.settings, **row}
            if job.teachers:
                row["teacher"] = " ".join(str(path.absolute()) for path in job.teachers)
            rows[index] = row | {"policy": name if policy else None}
            table.write(_as_csv([rows[i] for i in sorted(rows)]))
            on_done(rows[index])
    return [rows[i] for i in sorted(rows)]


def _prepare(folder: Path) -> Output:
    make_folder(folder)
    table = Output(folder / "results.csv", RESULTS)
    earlier = [*folder.glob(table.path.name), *folder.glob("run-[0-9][0-9][0-9].safetensors")]
    keep_in_subfolder(folder, earlier and [*earlier, *folder.glob(CURVES)])
    return table


def _as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    table = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    table.writeheader()
    table.writerows(rows)
    return text.getvalue().encode()


def _locally(work: Work, jobs: Sequence[Job], workers: int) -> Finished:
    """A process for each job, so that one's death is no other's."""
    context, waiting = multiprocessing.get_context("spawn"), list(enumerate(jobs))
    running: dict[Any, tuple[int, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                (index, job), (ours, theirs) = waiting.pop(0), context.Pipe(duplex=False)
                process = context.Process(target=_work_alone, args=(work, job, theirs))
                with _ctrl_c_blocked():
                    process.start()
                    running[ours] = index, process
                theirs.close()
            pipe: Any = wait(list(running))[0]
            yield running[pipe][0], partial(_result, pipe)
            _end(running.pop(pipe)[1])
    finally:
        for _, each in running.values():
            _end(each)


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A child inherits this mask, so that a terminal's Ctrl-C is for the sweep alone."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _work_alone(work: Work, job: Job, pipe: Connection) -> None:
    def end_with_the_sweep() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_the_sweep, daemon=True).start()
    try:
        pipe.send(work(job))
    except Exception as error:
        pipe.send(error)


def _result(pipe: Connection) -> Done:
    try:
        found: Done | Exception = pipe.recv()
    except EOFError:
        raise ChildProcessError("its process died") from None
    if isinstance(found, Exception):
        raise found
    return found


def _end(process: BaseProcess) -> None:
    process.kill()
    process.join()


def _on_ray(work: Work, jobs: Sequence[Job], address: str) -> Finished:
    with connected_ray(address) as ray:
        remote = ray.remote(max_retries=0)(work)
        waiting = {remote.remote(job): index for index, job in enumerate(jobs)}
        while waiting:
            done = ray.wait(list(waiting))[0][0]
            yield waiting.pop(done), partial(ray.get, done)
