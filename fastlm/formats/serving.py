"""The loop of a `ReaderProcess`'s program, which loads this by its path and so imports nothing of fastlm."""

import os
import pickle
import sys
from collections.abc import Callable
from typing import Any


def serve(answer: Callable[[Any], Any]) -> None:
    """Answer each pickle on standard input, until that closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for an answer
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(answer(pickle.load(sys.stdin.buffer)), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
