"""How far a machine may stray from its description before a policy gives out."""

from pathlib import Path

from ...controller.outputs import make_folder, picture
from ...policies.file import TrainedPolicy
from ..problem import Problem
from ..report.pictures import save
from ..results import Result

PICTURE = "robustness.png"


def map_robustness(
    policy: TrainedPolicy, problem: Problem, episodes: int, seed: int, folder: Path
) -> Result:
    if folder.is_dir():
        picture(folder / PICTURE)
    maps, figure = problem.robustness(policy.for_rig(problem.rig), episodes, seed)
    make_folder(folder)
    save(figure, drawn := picture(folder / PICTURE))
    return Result({"picture": str(drawn.path), "maps": maps}, f"Look at {drawn.path}.")
