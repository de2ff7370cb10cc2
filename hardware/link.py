"""The byte stream to a rig."""

import errno
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import serial
import serial.tools.list_ports
from serial.urlhandler import protocol_socket

from ..controller.errors import BadInput
from .faults import Fault, Tripped
from .protocol import BAUD

try:
    from termios import error as _TermiosError  # unplugging raises this too; it is no OSError
except ImportError:  # Windows
    _TermiosError = OSError  # type: ignore[assignment,misc]

WRITE_TIMEOUT_S = 0.5  # a shorter hiccup of the USB does not end a job
SYSFS_TTYS = Path("/sys/class/tty")

_IF_MISSING = (
    "If the board is plugged in, try another USB cable: some carry only power. On Linux, the "
    "braille service brltty takes CH340 and FTDI ports, and `sudo dmesg` then names it. Unless "
    "you use a braille display, run `sudo apt remove brltty` and plug the board in again."
)
NO_PORTS = f"No serial ports. {_IF_MISSING}"


class Link(Protocol):
    name: str
    is_live: bool  # its time passes whether or not the host keeps up

    def now_s(self) -> float:
        """The clock for timeouts."""

    def read(self, expected: int) -> bytes:
        """All that has arrived, after a short wait if that is less than expected."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class SerialLink:
    is_live = True
    _MOST = 1 << 16  # bytes in one read, so that a flood cannot hold the loop

    def __init__(self, port: str) -> None:
        self.name = port
        # pyserial's RFC 2217 client refuses a write timeout. Its socket has one of its own, of 5 s.
        write_timeout_s = None if port.lower().startswith("rfc2217://") else WRITE_TIMEOUT_S
        try:
            self._port = serial.serial_for_url(
                port, BAUD, timeout=0.05, write_timeout=write_timeout_s, exclusive=True
            )
        except (OSError, ValueError, _TermiosError) as error:
            raise BadInput(_why_not(port, error)) from error
        # FTDI adapters otherwise hold bytes back for 16 ms. Other ports have no such setting.
        with suppress(AttributeError, ValueError, NotImplementedError):
            self._port.set_low_latency_mode(True)
        if isinstance(self._port, protocol_socket.Serial):
            # Nagle's algorithm would hold a command back until the last one is acknowledged.
            tcp = self._port._socket  # type: ignore[attr-defined]
            tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def now_s(self) -> float:
        return time.perf_counter()  # on Windows, monotonic may tick only every 16 ms

    def read(self, expected: int) -> bytes:
        try:
            data = self._port.read(expected)
            # in_waiting shows only part of a long backlog, and one byte of a socket's.
            while (waiting := self._port.in_waiting) and len(data) < self._MOST:
                data += self._port.read(waiting)
        except (OSError, _TermiosError) as error:
            raise Tripped(Fault.LINK_LOST, str(error)) from error
        return data

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except (OSError, _TermiosError) as error:
            raise Tripped(Fault.LINK_LOST, str(error)) from error

    def close(self) -> None:
        self._port.close()


def _why_not(port: str, error: Exception) -> str:
    # On Windows, pyserial keeps only the text of the cause, and a busy port is denied.
    causes = {"FileNotFoundError(": errno.ENOENT, "PermissionError(": errno.EBUSY}
    in_text = next((number for name, number in causes.items() if name in str(error)), None)
    match getattr(error, "errno", None) or in_text:
        case errno.ENOENT:
            return (
                f"the port {port} does not exist. `polebox rig ports` lists those that do. "
                f"{_IF_MISSING}"
            )
        case errno.EBUSY | errno.EAGAIN:
            return f"{port} is busy: another program has it open. Close that one first."
        case errno.EACCES:
            return (
                f"no permission to open {port}. On Linux, run `sudo usermod -aG dialout $USER` "
                "and log in again."
            )
    return f"cannot open {port} as a serial port: {error}."


class Port(NamedTuple):
    port: str
    description: str


def list_ports() -> list[Port]:
    """The machine's serial ports. None is opened, since that would reset an Arduino."""
    found = sorted(serial.tools.list_ports.comports())
    return [Port(p.device, p.description) for p in found if not _is_dummy(p.name)]


def _is_dummy(name: str) -> bool:
    """Linux makes up to 32 ttyS* with no UART behind them, and gives those the type 0."""
    try:
        return name.startswith("ttyS") and (SYSFS_TTYS / name / "type").read_text().strip() == "0"
    except OSError:
        return False
