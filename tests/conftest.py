import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings

# A fresh cache, so that the tests compile what a new installation does.
if "FASTLM_TEST_CACHE" not in os.environ:
    os.environ["FASTLM_TEST_CACHE"] = tempfile.mkdtemp(prefix="fastlm-numba-")
    atexit.register(shutil.rmtree, os.environ["FASTLM_TEST_CACHE"], ignore_errors=True)
os.environ["NUMBA_CACHE_DIR"] = os.environ["FASTLM_TEST_CACHE"]
os.environ["NUMBA_BOUNDSCHECK"] = "1"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

# Each browser's programs, and the options that give it WebGL with no graphics card.
BROWSERS = {
    "chromium": (
        ("chromium", "chromium-browser", "google-chrome", "chrome"),
        {"args": ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]},
    ),
    "firefox": (
        ("firefox", "firefox-esr"),
        {"channel": "moz-firefox", "firefox_user_prefs": {"webgl.force-enabled": True}},
    ),
}


@pytest.fixture
def symlink():
    """Makes a symbolic link, or skips the test: Windows needs a privilege for it, and Wine only pretends."""

    def make(link, target):
        with suppress(OSError):
            os.symlink(target, link)
        if not os.path.islink(link):
            pytest.skip("symbolic links cannot be made here")

    return make


@pytest.fixture(scope="module")
def browser():
    """Chromium, or with FASTLM_BROWSER=firefox the installed Firefox, which is driven through WebDriver BiDi."""
    api = pytest.importorskip("playwright.sync_api")
    kind = os.environ.get("FASTLM_BROWSER", "chromium")
    names, options = BROWSERS[kind]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip(f"no {' or '.join(names)} on PATH")
    with api.sync_playwright() as playwright:
        yield getattr(playwright, kind).launch(executable_path=program, **options)


@pytest.fixture(scope="session")
def data():
    """The folder of third-party scans and populations."""
    folder = Path(os.environ.get("FASTLM_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no third-party data: set FASTLM_DATA")
    return folder


@pytest.fixture(scope="session")
def simulated():
    import fastlm
    from fastlm.simulation import simulate

    return simulate(fastlm.load_model(), 0, resolution=1.8)


@pytest.fixture(scope="session")
def plain(simulated):
    """The result on the simulated scan as it is."""
    import fastlm

    return fastlm.detect(simulated.scan)
