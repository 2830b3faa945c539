"""The frames that a single face defines."""

from fastlm.core.errors import ArgumentError
from fastlm.core.result import Result
from fastlm.measuring.planes import frankfort_frame
from fastlm_kernels.arrays import Floats

FRAMES = ("face", "frankfort")


def frame_named(frame: str) -> str:
    if (name := str(frame).lower()) not in FRAMES:
        raise ArgumentError(f"the frame must be {' or '.join(FRAMES)}, not {frame!r}")
    return name


def pose_in(frame: str, result: Result, mm_per_unit: float) -> Floats:
    """(4, 4): from the scan's own coordinates to that frame in mm, by a scale that may have been stated since."""
    pose = frankfort_frame(result) if frame == "frankfort" else result.pose.copy()
    pose[:3] *= mm_per_unit / result.mm_per_unit
    return pose
