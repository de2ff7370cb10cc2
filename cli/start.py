"""Ctrl-C before a command has begun its work. It may come in the middle of an import."""

import os
import signal
import sys


def leave_quietly_if_interrupted() -> None:
    """Only as the `polebox` command. `console.finish` takes over once there is work to stop."""

    def leave(*_: object) -> None:
        os.write(1, b'{"interrupted": true}\n' if "--json" in sys.argv else b"Interrupted.\n")
        os._exit(1)

    script = sys.orig_argv[-len(sys.argv) :][0] if sys.orig_argv else ""
    if os.path.basename(script) in ("polebox", "polebox.exe"):
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, leave)
