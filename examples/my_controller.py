"""A controller of your own: polebox run my_controller.py:PID --task balance --on virtual"""


class PID:
    def __init__(self, rig):
        self.period_s, self.before, self.drift = rig.spec.period_s, None, 0.0

    def act(self, measured):
        (x, theta), (x_before, theta_before) = measured, self.before or measured
        v, omega = (x - x_before) / self.period_s, (theta - theta_before) / self.period_s
        self.before, self.drift = (x, theta), self.drift + x * self.period_s
        return 0.2 * self.drift + 1.5 * x + 3.0 * v + 6.0 * theta + 1.2 * omega  # the duty
