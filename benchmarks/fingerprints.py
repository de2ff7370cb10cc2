"""Digests of some short trainings. On one machine, a change that alters no behaviour keeps them."""

import hashlib

from polebox import load_policy

from common import OUT, polebox, row, table

TRAININGS = [
    ("balance", "q", 100_000),
    ("balance", "boxes", 100_000),
    ("balance", "dqn", 20_000),
    ("swingup", "dqn", 20_000),
    ("swingup", "q-lambda", 100_000),
    ("swingup", "lqr", 0),
    ("classic", "actor-critic", 50_000),
    ("grid", "model-based", 3000),
    ("gym:FrozenLake-v1", "q", 3000),
    ("hand-turn", "dqn", 2400),
]


def fingerprints() -> None:
    table("Weights and learning curves, seed 0", "Task", "Agent", "SHA-256")
    for task, agent, steps in TRAININGS:
        settings = f"--set=steps={steps}", "--set=validation=4"
        saved = polebox("train", task, "--agent", agent, *settings, "--out=short")["policy"]
        policy = load_policy(OUT / saved)
        (OUT / saved).unlink()
        digest = hashlib.sha256(repr(list(map(tuple, policy.origin.curve))).encode())
        for _, tensor in sorted(policy.rule.tensors().items()):
            digest.update(tensor.tobytes() * bool(tensor.any()))
        row(task, agent, digest.hexdigest()[:12])
