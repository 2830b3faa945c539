import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import fastlm_kernels
from fastlm_kernels import shortcuts
from fastlm_kernels.jit import inline, kernel

HELPER = "from fastlm_kernels.jit import inline\n@inline\ndef factor(): return {}\n"
MIDDLE = "from fastlm_kernels.helper import factor\n"
KERNEL = """from fastlm_kernels.jit import kernel
from fastlm_kernels.middle import factor
@kernel
def scaled(x): return factor() * x
"""
PROGRAM = """import gc, sys
from fastlm_kernels.user import scaled
print(scaled(5), len(scaled.stats.cache_hits), "numba.np.linalg" in sys.modules, gc.isenabled())
"""


def test_a_kernel_loads_without_the_compiler_and_is_compiled_again_when_a_helper_changes(tmp_path):
    package = tmp_path / "fastlm_kernels"
    package.mkdir()
    for name in ("jit.py", "shortcuts.py"):
        shutil.copy(Path(fastlm_kernels.__file__).with_name(name), package)
    for name, text in {"__init__": "", "helper": HELPER.format(2), "middle": MIDDLE, "user": KERNEL}.items():
        (package / f"{name}.py").write_text(text)

    def run():
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], env=environment, text=True).split()

    assert [run(), run()] == [["10", "0", "True", "True"], ["10", "1", "False", "True"]]
    (package / "helper.py").write_text(HELPER.format(3))
    assert run() == ["15", "0", "True", "True"]


@pytest.mark.parametrize("tried", [shortcuts.TRIED_WITH, set()])
def test_the_hosts_own_numba_code_is_untouched_between_kernels(monkeypatch, tried):
    monkeypatch.setattr(shortcuts, "TRIED_WITH", tried)
    names = {"np": np, "inline": inline, "kernel": kernel}  # from text, so that nothing is cached
    exec("@inline\ndef most(x): return max(x, np.zeros(1)[0])\n@kernel\ndef ours(x): return most(x) + 1", names)
    assert names["ours"](-2.0) == 1
    theirs = numba.njit(lambda x: max(x, np.zeros(1)[0]) + 2)
    assert numba.njit(numba.float64(numba.float64(numba.float64).as_type()))(lambda f: f(-1.0))(theirs) == 2
    assert names["ours"](np.float32(3)) == 4
