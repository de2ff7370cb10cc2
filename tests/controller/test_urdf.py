"""Hands from a URDF, and objects of any shape, as far as they go without physics."""

import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh

from polebox import BadInput
from polebox.controller.hand.file import Hand, load_hand
from polebox.controller.hand.meshes import MOST_CORNERS, read_hulls
from polebox.controller.hand.shapes import points_of

TIP = '<sphere radius="0.011"/>'
BEND = '<joint name="a_bend" type="revolute">'


def test_a_urdf_alone_gives_the_joints_fingers_and_way_up():
    hand = load_hand("leap")
    skeleton = hand.skeleton
    assert (len(skeleton.driven), skeleton.fingers, hand.urdf.up) == (16, 4, [0, 0, -1])
    assert [link.finger for link in skeleton.joints] == [f for f in range(4) for _ in range(4)]
    assert (skeleton.low[0], skeleton.high[0]) == (-0.314, 2.23)
    assert skeleton.bases[0] == pytest.approx([-0.007, -0.023, 0.0187])


@pytest.mark.parametrize("rpy", ["1.5708 0 0", "0 -1.5708 0", "3.1416 0 1"])
def test_a_hand_is_turned_palm_up_however_it_was_drawn(tripod, rpy):
    mount = (
        '<link name="world"/><joint name="mount" type="fixed"><parent link="world"/>'
        f'<child link="palm"/><origin rpy="{rpy}"/></joint></robot>'
    )
    turned, plain = (load_hand(tripod(urdf=u)).skeleton for u in (("</robot>", mount), ()))
    heights = [each.tips(each.poses(5))[..., 2] for each in (turned, plain)]
    assert np.allclose(*heights, atol=1e-4)


def test_joints_are_driven_in_the_files_order_and_the_others_are_locked_at_rest(tripod):
    names = [f"{finger}_{joint}" for finger in "cba" for joint in ("bend", "knuckle")]
    keys = f"joints = {names}\nfingertips = ['c_distal', 'b_distal', 'a_distal']\n"
    hand = load_hand(tripod(keys=keys + "rest_rad = {a_swivel = 0.5, c_bend = 2}"))
    assert [channel.name for channel in hand.spec.command] == [*names, "torque"]
    assert hand.skeleton.rest_rad[:2] == [2, -0.3]
    whole = load_hand(tripod()).skeleton.tips(np.array([0.5, -0.1, 1, 0, -0.2, 2, 0, -0.3, 1.5]))
    tips = hand.skeleton.tips(np.array([1.5, -0.3, 2, -0.2, 1, -0.1]))
    assert np.allclose(tips[::-1], whole, atol=1e-5)


def test_a_mimic_joint_follows_and_takes_no_command(tripod):
    mimic = f'{BEND}<mimic joint="a_knuckle" multiplier="-1.2" offset="0.8"/>'
    skeleton = load_hand(tripod(urdf=(BEND, mimic))).skeleton
    whole = load_hand(tripod()).skeleton.tips(np.array([0, -0.5, 1.4] * 3))
    assert np.allclose(skeleton.tips(np.array([0, -0.5] + [0, -0.5, 1.4] * 2)), whole)


def test_a_linkages_rod_is_no_finger(tripod):
    rod = (
        '<link name="rod"/><joint name="rod" type="revolute"><parent link="a_proximal"/>'
        '<child link="rod"/><mimic joint="a_bend"/></joint></robot>'
    )
    skeleton = load_hand(tripod(urdf=("</robot>", rod))).skeleton
    assert (len(skeleton.driven), skeleton.fingers, len(skeleton.links_of(0))) == (9, 3, 4)


def test_the_limits_follow_from_the_hand_and_its_object(tripod):
    light, heavy, heaviest = (
        load_hand(tripod(toml=("0.08", kg))).limits for kg in ("0.08", "0.2", "2.0")
    )
    assert light.max_torque_n_m < heavy.max_torque_n_m < heaviest.max_torque_n_m == 0.5
    given = load_hand(tripod(toml=("[object]", "[limits]\nmax_torque_n_m = 0.1\n[object]"))).limits
    assert (given.max_torque_n_m, given.max_speed_rad_s) == (0.1, light.max_speed_rad_s)


@pytest.mark.parametrize("kind", ["stl", "obj", "dae"])
def test_a_stored_hand_needs_none_of_its_files(tripod, tmp_path, kind):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.icosphere(radius=11).export(tmp_path / f"meshes/tip.{kind}")
    mesh = f'<mesh filename="package://any/meshes/tip.{kind}" scale="0.001 0.001 0.001"/>'
    hand = load_hand(tripod(urdf=(TIP, mesh)))
    assert hand.skeleton.links[2].shapes[1].size_m == pytest.approx([0.022] * 3, rel=0.01)
    stored = json.loads(hand.model_dump_json())
    shutil.rmtree(tmp_path / "meshes")
    Path(tmp_path, "tripod.urdf").unlink()
    assert Hand.of(stored) == hand


def test_a_mesh_keeps_its_convex_pieces_with_few_corners(tmp_path):
    ball, box = trimesh.creation.icosphere(4), trimesh.creation.box().apply_translation([5, 0, 0])
    trimesh.Scene({"ball": ball, "box": box}).export(tmp_path / "two.obj")
    assert sorted(map(len, read_hulls(tmp_path / "two.obj", 1))) == [8, MOST_CORNERS]


def test_a_mesh_object_is_centred_on_its_mass(tripod, tmp_path):
    trimesh.creation.cone(30, 60).apply_translation([7, 8, 9]).export(tmp_path / "cone.stl")
    cylinder = '"cylinder"\ndiameter_m = 0.06\nheight_m = 0.06'
    with pytest.raises(BadInput, match=r"60 by 60 by 60 m.*scale = 0\.001"):
        load_hand(tripod(toml=(cylinder, '"mesh"\nfile = "cone.stl"')))
    held = load_hand(tripod(toml=(cylinder, '"mesh"\nfile = "cone.stl"\nscale = 0.001'))).held
    assert (held.foot_m, held.radius_m) == pytest.approx((0.015, 0.03), abs=2e-4)
    assert np.ptp(points_of(held.shapes), axis=0) == pytest.approx([0.06] * 3)


def test_no_joints_name_is_a_formula_or_taken_twice(tripod):
    names = [("a_swivel", "=1+1"), ("a_knuckle", "0"), ("a_bend", "b.bend")]
    hand = load_hand(tripod(urdf=[text for pair in names for text in pair]))
    labels = [channel.label for channel in hand.spec.measured]
    assert all(re.fullmatch(r"[a-z]\w*", label) for label in labels)
    assert len(set(labels)) == len(labels)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"toml": ("tripod.urdf", "nowhere.urdf")}, "nowhere.urdf is missing"),
        ({"urdf": (TIP, '<mesh filename="meshes/tip.stl"/>')}, "tip.stl is missing"),
        ({"urdf": (TIP, '<mesh filename="tripod.toml"/>')}, "is none of .stl"),
        ({"urdf": ("</robot>", "")}, "does not load: no element found: line"),
        ({"urdf": ("</robot>", '<x:if xmlns:x="ros.org/xacro"/></robot>')}, "Expand it with xacro"),
        ({"urdf": ('<child link="a_hub"', '<child link="hub"')}, "unknown link 'hub'"),
        ({"urdf": ('<parent link="palm"', '<parent link="a_distal"')}, "make a loop"),
        ({"urdf": ("</robot>", '<link name="spare"/></robot>')}, "no joint ties .* palm, spare"),
        ({"urdf": ('"b_hub">', '"a_hub">')}, "two links are named 'a_hub'"),
        ({"urdf": ("0.016 0.02 0.05", "0,016 0,02 0,05")}, "size of <box> in the link 'a_prox"),
        ({"urdf": ("0.016 0.02 0.05", "16 20 50")}, "A URDF is in metres"),
        ({"urdf": ('lower="0.3" upper="2.3"', 'lower="17" upper="130"')}, "no range in radians"),
        ({"urdf": ("revolute", "prismatic")}, "'a_swivel' is prismatic"),
        ({"urdf": ("collision", "visual")}, "has no <collision> shape"),
        ({"urdf": (BEND, f'{BEND}<mimic joint="a_bend"/>')}, "mimics itself"),
        ({"keys": "joints = ['a_bent']"}, "unknown joint 'a_bent'. The nearest are 'a_bend'"),
        ({"keys": "fingertips = ['a_tip']"}, "unknown link 'a_tip'"),
        ({"keys": "joints = ['a_bend', 'a_bend']"}, "'a_bend' twice"),
        ({"keys": "joints = ['a_bend']\nfingertips = ['b_distal']"}, "no driven joint"),
        ({"keys": "rest_rad = [0, 1]"}, "2 angles, for the 9 joints"),
        ({"keys": "rest_rad = {a_bend = 45}"}, "45 for 'a_bend', whose range"),
        ({"keys": "rest_rad = 0.2"}, "rest_rad takes a list of angles"),
        ({"urdf": ('xyz="0 0 0.06"', 'xyz="0 0 60"')}, "a finger 60.* m long"),
        ({"keys": "[start]\nposition_m = [0, 0, 30]"}, "out of the fingers' reach"),
        ({"keys": f"[start]\nangles_rad = {[30] * 9}"}, "30, out of 'a_swivel'"),
        ({"keys": "up = [0, 0, 0]"}, "is no direction"),
        ({"toml": ("height_m", "length_m")}, "unknown key object.length_m"),
        ({"toml": ("cylinder", "ball")}, "object.height_m does not belong: a ball has diameter_m"),
        ({"toml": ("[object]", "[cube]")}, "unknown key cube.shape"),
    ],
)  # fmt: skip
def test_what_cannot_be_a_hand_is_refused_with_the_cause(tripod, change, cause):
    with pytest.raises(BadInput, match=cause):
        load_hand(tripod(**change))


def test_a_claw_may_have_any_number_of_fingers(hand_file):
    bases = load_hand(hand_file("[fingers]", "[fingers]\ncount = 5")).skeleton.bases
    assert np.unwrap(np.arctan2(bases[:, 1], bases[:, 0])) == pytest.approx(
        np.arange(5) * math.tau / 5
    )
