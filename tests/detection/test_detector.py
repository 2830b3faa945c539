import numpy as np

import fastlm
from fastlm.detection import pipeline


def test_a_moved_pin_skips_the_early_stages_and_gives_what_detect_does(simulated, plain, monkeypatch):
    hints = {name: plain.landmarks[name] + 3 for name in ("ex_l", "ex_r", "pg")}
    calls = [(None, {"prn": plain.landmarks["prn"] + step}) for step in (1, 2)]
    calls += [(hints, {"ch_l": plain.landmarks["ch_l"] + 2}), (None, None)]
    wanted = [fastlm.detect(simulated.scan, hints=hints, pinned=pinned) for hints, pinned in calls]
    ran = []
    for stage in (pipeline.find_face, pipeline.fit_template):
        monkeypatch.setattr(pipeline, stage.__name__, lambda *given, stage=stage: ran.append(stage) or stage(*given))
    detector = pipeline.Detector(simulated.scan, fastlm.load_model(), "auto", None)
    for call, fresh in zip(calls, wanted, strict=True):
        result = detector.detect(None, *call)
        assert np.array_equal(result.dense, fresh.dense) and result.uncertainty == fresh.uncertainty
    assert len(ran) == 4  # each stage once with the hints, and once without
