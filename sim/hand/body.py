"""A hand's palm and fingers in PyBullet, from boxes and capsules."""

import math

from ...controller.hand.file import OVERTRAVEL_RAD, Hand
from ...controller.hand.rotations import about_z
from ...controller.hand.sensing import FINGERS, JOINTS
from ..engine import pybullet

_NO_TURN = 0.0, 0.0, 0.0, 1.0


def build_hand(hand: Hand, client: int) -> int:
    """Its links are numbered as the joints that move them."""
    f = hand.fingers
    depth_m, lengths_m = hand.palm.thickness_m / 2, (f.lower_length_m, f.upper_length_m)
    palm = pybullet.createCollisionShape(
        pybullet.GEOM_BOX,
        halfExtents=(hand.palm.width_m / 2, hand.palm.width_m / 2, depth_m),
        physicsClientId=client,
    )
    capsules = [
        pybullet.createCollisionShape(
            pybullet.GEOM_CAPSULE,
            f.radius_m,
            height=length_m,
            collisionFramePosition=(0, 0, length_m / 2),
            physicsClientId=client,
        )
        for length_m in lengths_m
    ]
    origins, turns, parents = [], [], []
    for finger in range(FINGERS):
        yaw_rad = finger * math.tau / FINGERS
        origins += [f.base_radius_m * about_z(yaw_rad)[:, 0], (0, 0, 0), (0, 0, lengths_m[0])]
        turns += [pybullet.getQuaternionFromEuler((0, 0, yaw_rad)), _NO_TURN, _NO_TURN]
        parents += [0, 3 * finger + 1, 3 * finger + 2]  # counted from 1; the palm is 0
    body: int = pybullet.createMultiBody(
        baseMass=0,
        baseCollisionShapeIndex=palm,
        basePosition=(0, 0, -depth_m),
        linkMasses=[f.knuckle_mass_kg, f.lower_mass_kg, f.upper_mass_kg] * FINGERS,
        linkCollisionShapeIndices=[-1, *capsules] * FINGERS,
        linkVisualShapeIndices=[-1] * len(JOINTS),
        linkPositions=origins,
        linkOrientations=turns,
        linkInertialFramePositions=[(0, 0, each / 2) for each in (0, *lengths_m)] * FINGERS,
        linkInertialFrameOrientations=[_NO_TURN] * len(JOINTS),
        linkParentIndices=parents,
        linkJointTypes=[pybullet.JOINT_REVOLUTE] * len(JOINTS),
        linkJointAxis=[(1, 0, 0), (0, -1, 0), (0, -1, 0)] * FINGERS,
        flags=pybullet.URDF_USE_SELF_COLLISION
        | pybullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS,
        physicsClientId=client,
    )
    pybullet.changeDynamics(body, -1, lateralFriction=hand.palm.friction, physicsClientId=client)
    for joint, (low, high) in enumerate(zip(hand.low, hand.high, strict=True)):
        pybullet.changeDynamics(
            body,
            joint,
            lateralFriction=f.friction,
            localInertiaDiagonal=[f.inertia_kg_m2] * 3,
            jointLowerLimit=low - OVERTRAVEL_RAD,
            jointUpperLimit=high + OVERTRAVEL_RAD,
            physicsClientId=client,
        )
    return body
