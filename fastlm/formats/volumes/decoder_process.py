"""The program that runs the JPEG decoders, which may crash on damaged pixels. It imports nothing of fastlm.

It takes pickled (codec, packed bytes, most unpacked bytes) on standard input until that closes, and answers each with
an array, or with False.
"""

import os
import pickle
import sys


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a decoder prints must not pass for an answer
    import imagecodecs

    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        codec, packed, size = pickle.load(sys.stdin.buffer)
        try:
            answer = getattr(imagecodecs, f"{codec}_decode")(packed, out=bytearray(size))
        except (RuntimeError, ValueError):
            answer = False
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


if __name__ == "__main__":
    serve()
