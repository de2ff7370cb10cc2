import numpy as np
import pytest
import torch

from polebox import load_rig
from polebox.policies.learner import Transitions
from polebox.policies.neural import dqn_settings
from polebox.policies.neural.convnet import Contrast, Convnet
from polebox.policies.neural.mlp import Mlp
from polebox.policies.neural.network import Inputs, Network
from polebox.policies.neural.perceptron import Perceptron
from polebox.policies.neural.replay import Replay
from polebox.policies.pendulum import encodings
from polebox.policies.tabular import boxes, q
from polebox.policies.tabular.exploration import pick
from polebox.policies.tabular.table import Boxes, Table

BLANK = Table.blank(Boxes.cut(([1.0], [0.5])), np.array([[-1.0, 1.0]]))
PLAIN = Inputs.of(([1.0], 99))


def step(before, applied, reward, after, failed=False, done=False):
    rows = [[before]], [[applied]], [reward], [[after]], [failed], [failed or done], [False]
    return Transitions(*map(np.array, rows))


def test_boxes_keeps_the_1968_accounts():
    learner = boxes.learner(BLANK, boxes.Settings(), np.random.default_rng(0))
    for trial in ([0.0, 1.0, 0.0], [0.0]):
        for i, box in enumerate(trial):
            learner.learn(step(box, 1.0, reward=99.0, after=0.0, failed=i == len(trial) - 1))
    life, usage, score = 0.99 * (3 + 1) + 1, 0.99 * 2 + 1, (0.99 * 3 + 1) / 1.99
    assert learner.memory.values == pytest.approx(
        np.array([[score, (life + 20 * score) / (usage + 20)], [3, (2 + 20 * 3) / (1 + 20)]])
    )


@pytest.mark.parametrize(("ending", "value"), [({"done": True}, 1.5), ({"failed": True}, 1.0)])
def test_q_bootstraps_at_a_time_limit_and_not_at_a_failure(ending, value):
    settings = q.Settings(discount=0.5, optimism=0.5, rate=1.0)
    learner = q.learner(BLANK, settings, np.random.default_rng(0))
    learner.memory.values[0] = 7
    learner.learn(step(0.0, -0.9, reward=1.0, after=1.0, **ending))
    assert learner.memory.values[0].tolist() == [value, 7]


def test_traces_pass_an_error_back_until_an_exploring_step():
    cut = Boxes.cut(([1.0], [0.5, 1.5, 2.5]))
    settings = q.Settings(discount=0.5, optimism=0.0, rate=1.0, rate_halving=1e12, trace=0.5)
    learner = q.learner(Table.blank(cut, BLANK.actions), settings, np.random.default_rng(0))
    learner.memory.values[:, 1] = -1e-9
    for box, action, reward in (0, -1, 0), (1, 1, 0), (2, -1, 0), (3, -1, 16):
        learner.learn(step(box, action, reward, after=box + 1, failed=box == 3))
    assert learner.memory.values == pytest.approx(
        np.array([[0, 0], [0, 1], [4, 0], [16, 0]]), abs=1e-6
    )


def test_two_factors_that_share_a_table_learn_their_own_actions():
    """Each channel is paid for copying the sign of its own observation."""
    cut = Boxes.cut(([1.0, 0.0], [0.0]))._replace(axes=np.eye(2)[:, None], tables=np.zeros(2, int))
    rng, (yes, no) = np.random.default_rng(0), np.array([[True] * 3, [False] * 3])
    learner = q.learner(
        Table.blank(cut, np.array([[-1.0, 1.0]] * 2)), q.Settings(discount=0, lanes=3), rng
    )
    for seen in rng.choice([-1.0, 1.0], (100, 3, 2)):
        tried = learner.explore(seen)
        learner.learn(Transitions(seen, tried, (tried * seen).sum(axis=1), seen, yes, yes, no))
    assert learner.rule().commands(np.array([[1, -1], [-1, 1]])).tolist() == [[1, -1], [-1, 1]]


@pytest.mark.parametrize(
    ("explore", "shares"),
    [
        ("greedy", [0, 1, 0]),
        ("epsilon", [0.1, 0.8, 0.1]),
        ("softmax", np.exp([0, 2, 1]) / np.exp([0, 2, 1]).sum()),
        ("ucb", [1, 0, 0]),
        ("lcb", [0, 0, 1]),
    ],
)
def test_each_way_of_exploring_picks_as_defined(explore, shares):
    how, rng = (
        q.Settings(explore=explore, epsilon=0.3, caution=1.0).exploration,
        np.random.default_rng(0),
    )
    values, visits = np.array([[0, 0.2, 0.1]]), np.array([[1.0, 20, 500]])
    picked = [pick(how, values, visits, 0, rng) for _ in range(3000)]
    assert np.bincount(picked, minlength=3) / 3000 == pytest.approx(shares, abs=0.03)


def replay_of(inputs=PLAIN, **settings):
    return Replay(inputs, 1, dqn_settings.Settings(lanes=1, **settings))


def test_n_step_returns_stop_at_the_end_of_an_episode_and_of_the_ring():
    replay = replay_of(replay=4, n_step=3, discount=0.5)
    for t in range(9):
        replay.add(step(t, 0, reward=t, after=t + 0.5, failed=t == 4, done=t == 5), [[0]])
    batch, _ = replay.sample(100, np.random.default_rng(0))
    found = zip(batch.before[:, 0], batch.gain, batch.after[:, 0], batch.discount, strict=True)
    assert set(found) == {(3, 5, 4.5, 0), (4, 4, 4.5, 0), (5, 5, 5.5, 0.5), (6, 11.5, 8.5, 0.125)}


def test_surprises_are_replayed_more_and_weighed_less():
    replay = replay_of(n_step=1, priority=1.0)
    for t in range(2):
        replay.add(step(t, 0, 0, t), [[0]])
    replay.note_errors([0, 1], np.array([0.1, -0.9]))
    batch, places = replay.sample(4000, np.random.default_rng(0))
    assert places.mean() == pytest.approx(0.9, abs=0.02)
    assert np.average(places, weights=batch.weight) == pytest.approx(0.5, abs=0.05)


def test_each_frame_is_stored_once_as_a_byte_and_a_lost_one_is_never_learned_from():
    replay = replay_of(Contrast(np.zeros((1, 1), np.float32), np.ones(1)), replay=200, n_step=2)
    for t in range(250):
        before, after = (np.array([[t - 2, t - 1, t]]).clip(0) + i for i in (0, 1))
        replay.add(step(0, 0, t, 0, done=t % 5 == 4)._replace(before=before, after=after), [[0]])
    assert replay.arrays()["frames"].dtype == np.uint8
    assert replay.arrays()["frame_count"] == 250 + 3 * 50
    batch, places = replay.sample(2000, np.random.default_rng(0))
    t, kept = places + 200 * (places < 49), batch.weight == 1
    assert 0.8 < kept.mean() < 1
    assert np.array_equal(batch.before[kept, :, 0, 0], t[kept, None] + [-2, -1, 0])
    assert np.array_equal(batch.after[kept, 2, 0, 0], (t + 2 - (t % 5 == 4))[kept])


def test_boxes_and_duties_follow_the_rig():
    long, short = load_rig("pendule-pi"), load_rig("short-track")
    near, far = (encodings.fine_boxes(encodings.Scales.of(rig)) for rig in (short, long))
    assert near.axes[0, 0, 0] > 2 * far.axes[0, 0, 0]
    assert encodings.balancing_duty(short) > encodings.balancing_duty(long)


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize("pixels", [False, True])
def test_the_written_out_gradient_is_autograds_and_numpy_gives_the_same_values(pixels, dueling):
    rng, actions = np.random.default_rng(0), np.zeros((2, 2))
    if pixels:
        rule = Convnet.random(Contrast(np.zeros((30, 20), np.float32), np.ones(1)), 8, actions, rng)
    else:
        rule = Network.random(Inputs(np.eye(3), np.ones(3), np.zeros(3)), 8, actions, rng)
    seen = rng.normal(size=(5, 3 * 30 * 20 if pixels else 3))
    inputs, slope = torch.from_numpy(rule.inputs(seen)), torch.linspace(-1, 3, 20).view(5, 4)
    ours, gradient = (Perceptron(rule.layers, "cpu", dueling) for _ in range(2))
    ours.flat += 0.01
    signals = ours.signals(inputs)
    assert np.allclose(
        rule.with_layers(ours.arrays()).values(seen).reshape(5, 4), signals[-1], atol=1e-5
    )
    ours.backpropagate(signals, slope, into=gradient)

    ours.layers = [tuple(each.clone().requires_grad_() for each in layer) for layer in ours.layers]
    expected = torch.autograd.grad(ours.signals(inputs)[-1], sum(ours.layers, ()), slope)
    assert torch.allclose(gradient.flat, torch.cat([each.ravel() for each in expected]), atol=1e-4)


def test_the_numpy_networks_slopes_are_autograds():
    rng = np.random.default_rng(0)
    layers = Network.random(
        Inputs(np.eye(3), np.ones(3), np.zeros(3)), 8, np.zeros((1, 4)), rng
    ).layers
    inputs, slope = rng.normal(size=(2, 4, 5)).astype(np.float32)
    inputs[-1] = 1
    (ours := Mlp(layers)).forward(inputs)
    ours.backward(slope)

    signal, weights = (
        torch.from_numpy(inputs[:-1]),
        [torch.tensor(w, requires_grad=True) for w in ours.weights],
    )
    for i, each in enumerate(weights):
        signal = each[:, :-1] @ (signal.relu() if i else signal) + each[:, -1:]
    expected = torch.autograd.grad(signal, weights, torch.from_numpy(slope))
    assert all(np.allclose(a, b, atol=1e-5) for a, b in zip(ours.slopes, expected, strict=True))
