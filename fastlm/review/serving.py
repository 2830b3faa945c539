"""Running a page's server on the loopback address."""

import os
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import HANDLED_SIGNALS

from fastlm.core.errors import ArgumentError
from fastlm.review.guard import Guard

HOST = "127.0.0.1"
LAST_SECONDS = 5  # for the requests in flight when the server is stopped


def serve(app: ASGIApp, port: int, browser: bool, announce: Callable[[str], None]) -> None:
    """Until a signal comes. `announce` is given the address once it can be opened. Port 0 is any that is free."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise ArgumentError(f"port {port}: {os.strerror(error.errno or 0)}; choose another, or give none") from None
    with listener:
        # Accepted sockets inherit this. Without it, each small answer waits 40 ms for the last one's receipt.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        guard, root = Guard(app), f"http://{HOST}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            guard,
            ws="none",
            lifespan="off",
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=LAST_SECONDS,
        )
        # Uvicorn ends the requests in flight, and then raises the signal again. Here it is the usual way to finish.
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            for number in HANDLED_SIGNALS:
                stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
            announce(f"{root}/{guard.token}/")
            if browser:  # in a thread, since some browsers do not return until they are closed
                threading.Thread(target=webbrowser.open, args=[f"{root}/{guard.ticket}/"], daemon=True).start()
            uvicorn.Server(config).run([listener])
