"""Functions for workers, which must be able to import them."""

import os
import signal
import time


class Counted:
    """Notes each process that unpickles it."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.__dict__.update(state)
        with open(self.log, "a") as file:
            file.write(f"{os.getpid()}\n")


def scaled(factor, item):
    if item == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    print("noise that must not reach a reply")
    return factor * item


def process_id(_, seconds):
    time.sleep(seconds)
    return os.getpid()


def thread_counts(*_):
    import pykdtree.kdtree  # noqa: F401
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_info

    return {library["num_threads"] for library in threadpool_info()}
