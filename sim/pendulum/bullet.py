"""The cart-pole in PyBullet, built from a rig's physics."""

import math
import tempfile
from pathlib import Path

from ...controller.cartpole import State
from ...controller.pendulum.mechanics import Physics, motor_force_n
from ..engine import connect, pybullet
from .randomisation import Sampler

MAX_STEP_S = 0.002
STANDING_M_S = 1e-6
_SLIDER, _HINGE = 0, 1
_TORQUE = pybullet.TORQUE_CONTROL

_URDF = """<robot name="cart-pole">
  <link name="track">
    <inertial><mass value="0"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <geometry><box size="{track_m} 0.015 0.015"/></geometry>
      <material name="steel"><color rgba="0.5 0.5 0.55 1"/></material>
    </visual>
  </link>
  <joint name="slider" type="prismatic">
    <parent link="track"/><child link="cart"/><axis xyz="1 0 0"/>
    <limit lower="-{p.end_stop_m}" upper="{p.end_stop_m}" effort="1e6" velocity="1e3"/>
  </joint>
  <link name="cart">
    <inertial>
      <mass value="{p.cart_mass_kg}"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><box size="0.06 0.04 0.04"/></geometry>
      <material name="blue"><color rgba="0.1 0.4 0.8 1"/></material>
    </visual>
  </link>
  <joint name="hinge" type="continuous">
    <parent link="cart"/><child link="pole"/><axis xyz="0 1 0"/><origin xyz="0 -0.03 0"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 {p.pole_com_m}"/><mass value="{p.pole_mass_kg}"/>
      <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 {middle_m}"/><geometry><box size="0.01 0.01 {pole_m}"/></geometry>
      <material name="orange"><color rgba="0.9 0.45 0.1 1"/></material>
    </visual>
  </link>
</robot>"""


class BulletMechanics:
    def __init__(self, sampler: Sampler, pole_length_m: float, gui: bool = False) -> None:
        self._sampler, self._pole_m, self._gui = sampler, pole_length_m, gui
        self._client: int | None = connect(gui)
        self.latency_s = self.play_m = self._step_s = 0.0
        self.end_stop_hits, self._at_stop = 0, False

    def renew(self) -> None:
        self._physics, state = self._sampler.sample()
        self.latency_s = self._physics.latency_s
        self._build(self._physics)
        self.place(state)

    def place(self, state: State) -> None:
        self.state, self._step_s = state, 0.0  # the next step hands it to PyBullet
        if self._gui:
            self._set_step(MAX_STEP_S)

    def advance(self, duty: float | None, duration_s: float) -> None:
        steps = math.ceil(duration_s / MAX_STEP_S - 1e-6)
        if steps <= 0:
            return
        if duration_s / steps != self._step_s:
            self._set_step(duration_s / steps)
        p, body, client = self._physics, self._body, self._client
        x, v = self.state[:2]
        for _ in range(steps):
            if p.stiction_n and (abs(v) < STANDING_M_S) != self._standing:
                self._set_friction(standing=not self._standing)
            force_n = 0.0 if duty is None else motor_force_n(p, duty, v)
            pybullet.setJointMotorControl2(
                body, _SLIDER, _TORQUE, force=self._held * force_n, physicsClientId=client
            )
            pybullet.stepSimulation(client)
            slider, hinge = pybullet.getJointStates(body, (_SLIDER, _HINGE), client)
            x, v = slider[:2]
            at_stop = abs(x) >= p.end_stop_m - 1e-4
            self.end_stop_hits += at_stop and not self._at_stop
            self._at_stop = at_stop
        lead_s = self._step_s / 2
        self.state = State(x - v * lead_s, v, hinge[0] - hinge[1] * lead_s, hinge[1])

    def close(self) -> None:
        if self._client is not None and pybullet.isConnected(self._client):
            pybullet.disconnect(self._client)
        self._client = None

    def _build(self, p: Physics) -> None:
        client = self._client
        pybullet.resetSimulation(physicsClientId=client)
        pybullet.setGravity(0, 0, -p.gravity_m_s2, client)
        about_com = max(1e-9, p.pole_inertia_kg_m2 - p.pole_mass_kg * p.pole_com_m**2)
        sizes = {"track_m": 2 * p.end_stop_m, "pole_m": self._pole_m, "middle_m": self._pole_m / 2}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "cart-pole.urdf")
            path.write_text(_URDF.format(p=p, inertia=about_com, **sizes))
            self._body = pybullet.loadURDF(
                str(path),
                useFixedBase=True,
                flags=pybullet.URDF_USE_INERTIA_FROM_FILE,
                physicsClientId=client,
            )
        # PyBullet's defaults add air drag to every link and a brake to every joint.
        for joint, damping in (_SLIDER, 0.0), (_HINGE, p.pole_damping_n_m_s):
            pybullet.changeDynamics(
                self._body,
                joint,
                linearDamping=0,
                angularDamping=0,
                jointDamping=damping,
                physicsClientId=client,
            )
        if self._gui:
            distance_m = 1.2 * max(p.end_stop_m, self._pole_m) + 0.2
            pybullet.resetDebugVisualizerCamera(distance_m, 0, -10, (0, 0, 0), client)

    def _set_step(self, step_s: float) -> None:
        p, client, self._step_s = self._physics, self._client, step_s
        pybullet.setTimeStep(step_s, client)
        # PyBullet integrates to first order. With its positions kept half a step ahead of its
        # speeds, the very same steps are a leapfrog, and of second order.
        for joint, position, speed in (_SLIDER, *self.state[:2]), (_HINGE, *self.state[2:]):
            pybullet.resetJointState(
                self._body, joint, position + speed * step_s / 2, speed, client
            )
        # Forces are held over a step. Scaled thus, they have the impulse of real ones, which
        # back-EMF wears down; so a stiff motor stays stable too.
        fading = p.back_emf_n_s_m * step_s / (p.cart_mass_kg + p.pole_mass_kg)
        self._held = -math.expm1(-fading) / fading
        self._set_friction(standing=abs(self.state.v_m_s) < STANDING_M_S)

    def _set_friction(self, standing: bool) -> None:
        # A joint motor that asks for no speed, with a limited force, is Coulomb friction.
        # PyBullet stores that limit as an impulse, so it has to follow the step.
        p, self._standing = self._physics, standing
        pybullet.setJointMotorControlArray(
            self._body,
            (_SLIDER, _HINGE),
            pybullet.VELOCITY_CONTROL,
            forces=(self._held * (p.friction_n + standing * p.stiction_n), p.pivot_friction_n_m),
            physicsClientId=self._client,
        )
