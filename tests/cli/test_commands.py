import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from polebox.controller.recording import load_recording


@pytest.fixture
def policy(cli, data):
    return shutil.copy(data / "balance-lqr-1.safetensors", "policy.safetensors")


def test_train_eval_and_run_each_print_one_json_object(cli):
    trained = cli("train", "balance", "--agent=lqr", "--rig=short-track", "--out=p", "--json")
    assert (trained.status, trained.json["reached_target"]) == (0, True)
    evaluated = cli("eval", "p", "--episodes=2", "--json").json
    assert (evaluated["on"], evaluated["episodes"], evaluated["successes"]) == ("pybullet", 2, 2)
    ran = cli("run", "p", "--on=pybullet", "--seconds=2", "--record=run.csv", "--json").json
    assert (ran["outcome"], ran["steps"], ran["missed_deadlines"]) == ("completed", 100, 0)
    assert list(ran["latency_ms"]) == ["p50", "p99", "max"]
    assert load_recording("run.csv").about["rig"]["name"] == "short-track"


def test_a_swing_up_that_ends_with_the_pole_down_has_failed(cli):
    cut, up = (cli("run", "swingup", "--on=fast", f"--seconds={s}") for s in (1, 8))
    assert (cut.status, "Failed after 1 s: its time ran out with the pole not up" in cut.out) == (
        1,
        True,
    )
    assert (up.status, "Completed after 8 s." in up.out) == (0, True)


def test_a_hands_run_gives_its_score_and_why_it_ended(cli):
    ran = cli("run", "hand-spin", "--on=pybullet", "--seconds=3", "--json").json
    assert (ran["reason"], ran["score"]["turn_rad"] > 1) == ("its time was up", True)


def test_an_environment_without_a_threshold_has_no_count_of_successes(cli):
    settings = "--set=steps=500", "--set=validation=5"
    trained = cli("train", "gym:Blackjack-v1", "--agent=q", "--out=p", *settings, "--json").json
    assert (trained["validation"]["successes"], trained["trials_to_first_success"]) == (None, None)
    assert cli("eval", "p", "--episodes=3", "--json").json["successes"] is None
    assert cli("report", "p").status == 0
    assert "succeeded" not in cli("eval", "p", "--episodes=3").out + Path("p.html").read_text()


def test_failures_exit_with_1(cli, policy, rig_file):
    trained = cli("train", "balance", "--agent=q", "--out=p", "--set=steps=100")
    assert (trained.status, "short of the target" in trained.out) == (1, True)
    weak = rig_file("7.80", "0.55", "0.632", "0.05")
    ran = cli("run", policy, "--on=fast", "--rig", weak, "--json")
    assert (ran.status, ran.json["outcome"]) == (1, "failed")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run policy.safetensors --on ./no-such-port --record keep", "does not exist"),
        ("run policy.safetensors --on ./keep --record keep", "as a serial port"),
        ("run policy.safetensors --on pybulet --record keep", "are pybullet, fast, virtual"),
        ("run policy.safetensors --on virtual --rig quick.toml --record keep", "period of 10 ms"),
        ("run policy.safetensors --on fast --record policy.safetensors", "also an input"),
        ("run policy.safetensors --on fast --record no/run.csv", "no folder no"),
        ("run policy.safetensors --on fast --gui", "--gui shows PyBullet"),
        ("run keep --on virtual", "no policy file"),
        ("eval missing", "no policy file missing"),
        ("train balance --agent q --rig typo.toml --out keep", "unknown key cart.mas_kg"),
        ("train balance --agent q --rig quick.toml --out quick.toml", "also an input"),
        ("train balance --agent sarsa --out keep", "no agent 'sarsa'"),
        ("train juggle --agent q --out keep", "no task 'juggle'"),
        ("train classic --agent q --rig short-track --out keep", "cannot be set on a rig"),
        ("train balance --agent q --set steps --out keep", "NAME=VALUE"),
        ("train balance --agent dqn --set width=1000000 --out p", "width = 1000000"),
        (f"train balance --agent q --set steps={10**20} --out p", "steps = 1000"),
        ("train hand-spin --agent dqn --set lanes=4096 --out p", "each takes 30 MB"),
        ("rig serve --link keep", "File exists"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(cli, policy, rig_file, command, message):
    rig_file("period_s = 0.02", "period_s = 0.01", name="quick.toml")
    rig_file("mass_kg", "mas_kg", name="typo.toml")
    Path("keep").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = cli(*command.split())
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_classic_policy_is_refused_on_a_rig(cli):
    assert cli("train", "classic", "--agent=lqr", "--out=p", "--set=validation=1").status == 0
    for on in "virtual", "./no-such-port":
        ran = cli("run", "p", "--on", on)
        assert (ran.status, "classic task" in ran.err) == (2, True)


def test_ports_are_listed(cli):
    assert isinstance(cli("rig", "ports", "--json").json["ports"], list)


def test_the_version_and_whole_summaries_are_given(cli):
    assert cli("--version").out == f"polebox {version('polebox')}\n"
    for group in (), ("rig",), ("identify",):
        ran = cli(*group, "-h")
        assert (ran.status, "..." in ran.out.partition("Commands:")[2]) == (0, False)
