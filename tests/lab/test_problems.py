"""Every registered problem with every agent, and the examples, held to the one contract."""

from pathlib import Path

import pytest

from polebox.lab.contract import ProblemContract
from polebox.lab.lookup import find_problem
from polebox.lab.registry import PROBLEMS

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN = "my_reward.py:Aside", "follow_setpoint.py:Follow", "my_machine.py:Centre"


class TestProblems(ProblemContract):
    @pytest.fixture(params=[*PROBLEMS, "gym:CartPole-v1", "gym:Pendulum-v1", *OWN])
    def problem(self, request):
        return find_problem(EXAMPLES / request.param if request.param in OWN else request.param)


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_goes_by_the_name_of_its_row(name):
    assert (find_problem(name).name, find_problem(name).based_on) == (name, name)
