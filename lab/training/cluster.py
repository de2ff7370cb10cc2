"""The connection to a Ray cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...controller.errors import BadInput
from ..extras import require_extra


@contextmanager
def connected_ray(address: str) -> Iterator[Any]:
    require_extra("ray", "cluster", "--ray")
    import ray

    try:
        ray.init(address, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot reach Ray at {address}: {error}") from error
    try:
        yield ray
    finally:
        ray.shutdown()
