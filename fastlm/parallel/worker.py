"""The program of a worker process: calls come on its standard input, and values leave on its standard output."""

import os
import pickle
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import Any, BinaryIO

from fastlm.parallel.compiling import announcing
from fastlm.parallel.starting import start_quickly


def serve() -> None:
    started = start_quickly()
    requests, replies = _take_pipes()
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    def reply(kind: str, body: Any) -> None:
        pickle.dump((kind, body), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    shared = None
    while True:
        pickled, request = inbox.get()
        if pickled is not None:
            shared = pickle.loads(pickled)
            reply("note", "ready")
        try:
            function, item = pickle.loads(request)
            with announcing(lambda: reply("note", "compiling")):
                answer = "value", pickle.dumps(function(shared, item), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            error.add_note(f"In the worker process:\n{traceback.format_exc()}")
            answer = "error", pickle.dumps(error)
        reply(*answer)
        started()


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes away from the standard streams, where libraries would find them."""
    pipes = os.fdopen(os.dup(sys.stdin.fileno()), "rb"), os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that a library that prints cannot garble a reply
    # NumPy's and SciPy's DLLs inspect standard input as they load. On Windows, that waits for any read of the same
    # pipe to end, and `_listen` is always reading (NumPy's issue 24290).
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return pipes


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """Pass requests on, and end the process when the parent has gone, even in the middle of a call."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
