"""Claiming the port."""

import errno
import socket

from perturber.errors import PerturberError, first_line


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise PerturberError(f"Port {port} is busy. Choose another with --port.") from None
        cause = first_line(error).partition(" (while attempting to bind")[0]
        raise PerturberError(f"Cannot listen on {host}:{port}: {cause}.") from None
