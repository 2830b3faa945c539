"""Running a page's server on the loopback address."""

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


class Server:
    """Its address can be opened at once, and answers when it runs. Port 0 is any that is free."""

    def __init__(self, app: ASGIApp, port: int = 0) -> None:
        try:
            self._listener = socket.create_server((HOST, port))
        except OSError as error:
            raise ArgumentError(f"port {port}: {error.strerror}; choose another, or give none") from None
        # Accepted sockets inherit this. Without it, each small answer waits 40 ms for the last one's receipt.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        guard, root = Guard(app), f"http://{HOST}:{self._listener.getsockname()[1]}"
        self.address, self.ticket = f"{root}/{guard.token}/", f"{root}/{guard.ticket}/"
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                guard,
                ws="none",
                lifespan="off",
                log_level="error",
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=LAST_SECONDS,
            )
        )

    def run(self) -> None:
        with self._listener:
            self._uvicorn.run([self._listener])

    def stop(self) -> None:
        """For another thread to call."""
        self._uvicorn.should_exit = True


def serve(app: ASGIApp, port: int, browser: bool, announce: Callable[[str], None]) -> None:
    """Until a signal comes, which is the usual way to finish. `announce` is given the address."""
    server = Server(app, port)
    # Uvicorn ends the requests in flight, and then raises the signal again.
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for number in HANDLED_SIGNALS:
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        announce(server.address)
        if browser:  # in a thread, since some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[server.ticket], daemon=True).start()
        server.run()
