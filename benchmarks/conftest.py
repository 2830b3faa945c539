"""Speed beside peers, in CPU time: `pytest benchmarks --benchmark-json speed.json`. `-k small` is a quick run.

A benchmark is a test that calls `race` once. It is run for fastlm and for each peer that its mark names:

    @pytest.mark.beside("libigl", size=(small, large))
    def test_job(race, peer, size):
        race(lambda: fastlm.job(size), libigl=lambda: peer.job(size))

The peer "baseline" is the checkout that --baseline names. It makes fastlm's own call, which must be a `Guest`.
"""

import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.real_scans import DATA
from benchmarks.timing import Guest

MODULES = {"MeshMonk": "meshmonk", "libigl": "igl", "OpenCV": "cv2", "potpourri3d": "potpourri3d", "trimesh": "trimesh"}
MODULES |= {"scikit-image": "skimage.measure", "Open3D": "open3d"}
OPTIONS = {"baseline": "--baseline", "MediaPipe": "--mediapipe"}  # the peers that are not imported
MEDIAPIPE = "mediapipe==0.10.21 trimesh embreex rtree"
SECONDS_EACH = "0.2"  # for a quick call that states no rounds, which still gets five


def pytest_addoption(parser):
    parser.addoption("--baseline", metavar="DIR", help="another checkout of fastlm, to time as a peer")
    parser.addoption("--mediapipe", metavar="PYTHON", help=f"a Python with {MEDIAPIPE}")
    parser.addoption("--scans", type=int, default=300, help="in a large study")


def pytest_configure(config):
    config.option.benchmark_timer = "benchmarks.timing.cpu_seconds"
    config.option.benchmark_max_time = SECONDS_EACH
    config.addinivalue_line("markers", "beside(*peers, **sizes): the peers, and an argument's (small, large) values")


def pytest_generate_tests(metafunc):
    mark = metafunc.definition.get_closest_marker("beside")
    for name, (small, large) in mark.kwargs.items():
        metafunc.parametrize(name, [small, large or metafunc.config.option.scans], ids=["small", "large"])
    metafunc.parametrize("who", ["fastlm", *mark.args])


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("no third-party data: set FASTLM_DATA")
    return DATA


@pytest.fixture(autouse=True)
def peer(who, pytestconfig):
    """The peer's module, on its turn."""
    if who in OPTIONS and not pytestconfig.getoption(OPTIONS[who]):
        pytest.skip(f"no {who}: give {OPTIONS[who]}")
    if who in MODULES:
        return pytest.importorskip(MODULES[who], reason=f"no {who}: see benchmarks/requirements.txt")


@pytest.fixture
def environment(who, pytestconfig):
    """The variables under which a new process imports the checkout whose turn it is."""
    root = Path(pytestconfig.option.baseline).resolve() if who == "baseline" else Path(__file__).parents[1]
    assert (root / "fastlm" / "__init__.py").is_file(), f"{root} is no checkout of fastlm"
    # An installed package has its bytecode.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return variables | {"PYTHONPATH": os.pathsep.join(str(root / part) for part in ("", "kernels", "data_schema"))}


@pytest.fixture
def notes(benchmark):
    """Further figures, which become columns of the benchmark's table."""
    return benchmark.extra_info


@pytest.fixture
def race(benchmark, who, environment, notes, request, tmp_path):
    """Time the call whose turn it is, after a call to warm up, and give its value. A guest works in `tmp_path`.

    A slow call states its `rounds`, and may have a `setup` before each. A peer with one round is not warmed up, nor
    is any call that is `warm` already.
    """

    def race(ours, rounds=None, setup=None, warm=False, **peers):
        call = ours if who in ("fastlm", "baseline") else peers[who]
        assert who != "baseline" or isinstance(call, Guest), "another checkout can only make a Guest's call"
        case = (str(value) for name, value in benchmark.params.items() if name != "who")
        benchmark.group = " ".join([request.node.originalname, *case])
        with threadpool_limits(1), ExitStack() as stack:
            if isinstance(call, Guest):
                python = os.path.abspath(request.config.option.mediapipe) if who == "MediaPipe" else sys.executable
                stack.enter_context(call.start(python, env=environment, cwd=tmp_path))
            if rounds:
                warmup = int(not warm and (call is ours or rounds > 1))
                value = benchmark.pedantic(call, setup=setup, rounds=rounds, warmup_rounds=warmup)
            else:
                call()
                value = benchmark(call)
        if isinstance(call, Guest):
            notes.update({"Wall, s": min(call.walls), "Peak, MB": call.peak})
        return value

    return race


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """What `save(folder)` gives, made once for each key of a module. The files, which may be large, go after it."""
    root, made = tmp_path_factory.mktemp("saved"), {}

    def saved(key, save):
        if key not in made:
            made[key] = save(Path(tempfile.mkdtemp(dir=root)))
        return made[key]

    yield saved
    shutil.rmtree(root, ignore_errors=True)
