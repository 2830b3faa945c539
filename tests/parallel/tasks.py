"""Functions for workers, which must be able to import them."""

import os
import signal
import stat
import sys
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
        os.kill(os.getpid(), signal.SIGTERM)
    print("noise that must not reach a reply")
    return factor * item


def process_id(_, seconds):
    time.sleep(seconds)
    return os.getpid()


def reads_a_device(*_):
    """Whether standard input is a device, and so not a pipe. On Windows, as a DLL with its own C library finds it."""
    if sys.platform == "win32":
        import _winapi

        return _winapi.GetFileType(_winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE)) == 2  # FILE_TYPE_CHAR
    return stat.S_ISCHR(os.fstat(0).st_mode)


def thread_counts(*_):
    import pykdtree.kdtree  # noqa: F401
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_info

    return {library["num_threads"] for library in threadpool_info()}
