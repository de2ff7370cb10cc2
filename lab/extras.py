"""Heavy dependencies are optional."""

from importlib.util import find_spec

from ..controller.errors import BadInput


def has_pybullet() -> bool:
    """It is installed by default only on Linux, where it needs no compiler."""
    return find_spec("pybullet") is not None


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise BadInput(f'{purpose} needs {module}. In a polebox clone: pip install ".[{extra}]"')
