"""Measures, and writes the tables in docs/benchmarks.md: `make bench ARGS="NAME ..."`.

There, `<!-- bench NAME ... -->` and `<!-- end -->` enclose what those benchmarks print.
"""

import re
import sys
from pathlib import Path

import all_day
import bring_up
import family
import fingerprints
import interfaces
import kinds
import kinds_faults
import learning
import live
import logs
import manipulation
import mutants
import neural
import race
import safety
import timing
from common import OUT, PRINTED, ROOT

BENCHMARKS = {
    each.__name__: each
    for each in (
        learning.balance,
        learning.on_pybullet,
        learning.classic,
        learning.physics,
        interfaces.start_up,
        interfaces.own_reward,
        fingerprints.fingerprints,
        neural.swingup,
        neural.pumped,
        neural.swingup_peers,
        neural.cart_pole,
        neural.act,
        neural.shipped,
        race.against_release,
        race.environments,
        manipulation.hand,
        manipulation.hand_cost,
        manipulation.hand_long,
        manipulation.hand_baselines,
        family.grid,
        family.exploration,
        family.tables,
        family.networks,
        family.actor_critic,
        family.thresholds,
        family.pong,
        bring_up.first_day,
        bring_up.to_swingup,
        bring_up.in_real_time,
        bring_up.wrong_counts,
        bring_up.unattended,
        bring_up.mismatch,
        kinds.kinds_learning,
        kinds.kinds_on_avr,
        kinds.kinds_bring_up,
        kinds.kinds_hostile,
        kinds_faults.kinds_faults,
        all_day.onboard,
        all_day.onboard_unseen,
        all_day.onboard_hostile,
        all_day.all_day,
        mutants.mutants,
        logs.stated_errors,
        logs.real_pairs,
        logs.an_hour,
        timing.latency,
        timing.deadlines,
        timing.kill,
        live.live,
        safety.faults,
        safety.hostile,
        safety.wrong_files,
        safety.fuzz,
    )
}

PAGE = ROOT / "docs/benchmarks.md"
BLOCK = re.compile(r"<!-- bench (.+?) -->\n.*?<!-- end -->", re.DOTALL)


def measure(names: list[str], page: Path = PAGE) -> None:
    """Each block that has one of these is measured whole. One that is in none is only printed."""
    blocks = [found[1].split() for found in BLOCK.finditer(page.read_text())]
    wanted = {
        next((" ".join(each) for each in blocks if name in each), name): None for name in names
    }
    for block in wanted:
        PRINTED.clear()
        for name in block.split():
            BENCHMARKS[name]()
        new = "\n".join([f"<!-- bench {block} -->", *PRINTED, "", "<!-- end -->"])
        page.write_text(
            BLOCK.sub(lambda old, b=block, n=new: n if old[1] == b else old[0], page.read_text())
        )


if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {unknown.pop()}. There are {', '.join(BENCHMARKS)}.")
    OUT.mkdir(exist_ok=True)
    measure(names)
