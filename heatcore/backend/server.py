"""Runs the service. `heatcore serve` starts this module with the host and port as arguments."""

import gc
import os
import socket
import sys

import uvicorn

from heatcore.io.errors import InputError
from heatcore.io.imports import take_turns

# Longer than a client keeps a connection, so that none is closed just as it is used again.
KEEP_ALIVE_S = 75


def _bound(host: str, port: int) -> socket.socket:
    """Before the models load, so that a busy port is told at once."""
    try:
        listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind((host, port))
    except OSError as error:
        raise InputError(
            f"Port {port} of {host} cannot be used ({error.strerror}); give another --port or "
            "--host."
        ) from error
    return listener


def serve(host: str, port: int) -> None:
    listener = _bound(host, port)
    gc.disable()  # the imports make no garbage
    from heatcore.backend.service import create_app
    from heatcore.models.devices import device_name

    app = create_app(os.environ.get("HEATCORE_BACKEND_TOKEN", ""))
    gc.freeze()
    gc.enable()
    take_turns()
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    print(f"Serving on {device_name()}. Set HEATCORE_BACKEND_URL={url}", flush=True)
    config = uvicorn.Config(
        app, log_level="warning", timeout_keep_alive=KEEP_ALIVE_S, timeout_graceful_shutdown=3
    )
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    try:
        serve(sys.argv[1], int(sys.argv[2]))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        pass
