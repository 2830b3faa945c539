from pathlib import Path

import pytest

import fastlm
from tests.batch.runs import command


@pytest.mark.parametrize("code", [9999, -999, -1, 0])
def test_a_missing_point_code_is_no_correction(done, code):
    Path("1.csv").write_text(f"landmark,x,y,z\nprn,{code},{code},{code}\n")
    assert command("correct results.h5 1.csv").exit_code == 0
    with fastlm.open_results(done) as results:
        assert not results.corrections and not results["1.ply"].manual
