import sys

import fastlm
from fastlm.batch.rehearsing import rehearse


def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("fastlm_kernels.")]
    return {(one, kinds) for module in modules for one in vars(module).values() for kinds in _of(one)}


def _of(value):
    return value.signatures if hasattr(value, "py_func") else ()


def test_a_rehearsal_compiles_nothing_that_detection_does_not_use(simulated):
    fastlm.detect(simulated.scan)
    before = signatures()
    rehearse(fastlm.load_model(), "auto")
    assert before and signatures() == before
