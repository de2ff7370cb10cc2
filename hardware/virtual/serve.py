"""A virtual rig in real time, on a pseudo-terminal that any serial client can open."""

import os
import select
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...controller.errors import BadInput
from ...controller.realtime import realtime
from .rig import TICK_S, VirtualRig

MOST_LAG_S = 0.002


def require_pty() -> None:
    if not hasattr(os, "openpty"):
        raise BadInput(
            "a virtual rig in real time needs a pty, which this system does not have. "
            "Train and run with --on fast instead."
        )


@contextmanager
def pseudo_terminal(link: Path) -> Iterator[int]:
    """The rig's end of a new pty, whose other end is linked at this path."""
    require_pty()
    import tty

    with ExitStack() as undo:
        ours, theirs = os.openpty()
        undo.callback(os.close, ours)
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        name = os.ttyname(theirs)
        os.close(theirs)  # so that our end is hung up until a client opens it
        # A killed server leaves its link behind, pointing at nothing or, by now, at this pty.
        if link.is_symlink() and (not link.exists() or os.readlink(link) == name):
            link.unlink()
        try:
            link.symlink_to(name)
        except OSError as error:
            raise BadInput(f"cannot make the link {link}: {error.strerror}.") from error
        undo.callback(link.unlink, missing_ok=True)
        yield ours


def serve(rig: VirtualRig, terminal: int, go_on: Callable[[], bool]) -> None:
    poller, was_open = select.poll(), False
    poller.register(terminal, select.POLLHUP)
    with realtime():
        due_s = time.monotonic()
        while go_on():
            is_open = not poller.poll(0)
            if is_open and not was_open:
                rig.open_port()
            was_open = is_open
            with suppress(OSError):  # nothing has come, or nobody is there
                rig.write(os.read(terminal, 4096))
            if (sent := rig.tick()) and is_open:
                with suppress(OSError):  # nobody is reading
                    os.write(terminal, sent)
            # If this process was held up, the rig's clock slips. Catching up in a burst would
            # time out a host that was never late.
            now_s = time.monotonic()
            due_s = max(due_s + TICK_S, now_s - MOST_LAG_S)
            time.sleep(max(0.0, due_s - now_s))
