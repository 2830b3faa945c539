"""Results that hold the simulator's truth, so that what follows detection is tested apart from it."""

from dataclasses import replace
from functools import cache

import numpy as np
from click.testing import CliRunner

import fastlm
from fastlm.batch.store import Header, StoredTemplate, write_results
from fastlm.cli import main
from fastlm.geometry.transforms import compose, move, rotation
from fastlm.simulation import draw_head


def result_of(dense, pose=None, **fields):
    """The result for dense points in the face frame, on a scan from which `pose` leads to that frame."""
    model, pose = fastlm.load_model(), np.eye(4) if pose is None else pose
    barycentric, dense = model.landmark_set(), move(np.linalg.inv(pose), np.asarray(dense, float))
    result = fastlm.Result(
        landmarks=fastlm.Landmarks(barycentric.names, barycentric.on(dense)),
        dense=dense,
        triangles=model.template.triangles,
        template_id=model.template.id,
        observed=np.ones(len(dense), bool),
        uncertainty=dict.fromkeys(barycentric.names, 2.0),
        visibility=dict.fromkeys(barycentric.names, "seen"),
        occlusion_class=None,
        pose=pose,
        mm_per_unit=1.0,
        scale_source="guessed",
    )
    return replace(result, **fields)


@cache
def face(seed):
    """A person's dense points in the face frame, in mm."""
    head = draw_head(fastlm.load_model(), np.random.default_rng(seed))
    return head.dense * head.size


def any_pose(seed, mm_per_unit=1.0):
    rng = np.random.default_rng([seed, 1])
    return compose(mm_per_unit * rotation(rng.normal(size=3)), rng.normal(0, 200, 3))


def hidden(result, **states):
    return replace(result, visibility={**result.visibility, **states})


def header(mirror=True):
    model = fastlm.load_model()
    own = model.template
    template = StoredTemplate(own.id, own.vertices.astype(float), own.triangles, own.mirror if mirror else None)
    return Header(model.landmark_set().names, template)


def stored(path, results, failures=None, mirror=True):
    write_results(path, results, failures=failures or {}, header=header(mirror))
    return path


def run(*words, status=0):
    """The output of a command that ends with this status."""
    outcome = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output
