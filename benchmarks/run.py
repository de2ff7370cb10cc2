"""Prints the figures in docs/benchmarks.md: `make bench`, or `make bench ARGS="NAME ..."`."""

import sys

import bring_up
import family
import fingerprints
import learning
import logs
import manipulation
import neural
import safety
import timing
from common import OUT

BENCHMARKS = {
    each.__name__: each
    for each in (
        learning.balance_tables,
        learning.balance_networks,
        learning.on_pybullet,
        learning.classic,
        learning.physics,
        fingerprints.fingerprints,
        neural.swingup,
        neural.pumped,
        neural.swingup_peers,
        neural.cart_pole,
        neural.act,
        neural.scaling,
        manipulation.hand,
        manipulation.hand_cost,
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
        logs.stated_errors,
        logs.real_pairs,
        logs.an_hour,
        timing.latency,
        timing.deadlines,
        timing.kill,
        safety.faults,
        safety.hostile,
        safety.wrong_files,
        safety.fuzz,
    )
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {unknown.pop()}. There are {', '.join(BENCHMARKS)}.")
    OUT.mkdir(exist_ok=True)
    for name in names:
        BENCHMARKS[name]()
