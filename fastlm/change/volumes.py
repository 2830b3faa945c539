"""The volume that a face gained and lost."""

import numpy as np

from fastlm.change.pair import Pair
from fastlm.change.significance import LEAST_VOLUME
from fastlm.change.sites import smoothed
from fastlm.change.superimposition import REACH, Superimposition
from fastlm.core.reasons import Reason
from fastlm.detection.registration.correspondences import robust_weights
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.swept_volumes import swept_volumes

FOOT = 2.0  # standard deviations of the smoothed gap, at which a change's foot counts half
MOST_MISSED = 0.1  # of the volume: how much may rest on doubtful skin with no review


def volumes_of(pair: Pair, rigid: Superimposition, movement: Floats, normals: Floats, gaps: Floats) -> Floats:
    """(P,): the ml that each point's skin sweeps on its way to the later scan, within the changed area.

    Over skin that is not shared, that follows from how the skin round it moved.
    """
    sites, volumes = pair.sites, np.zeros(len(movement))
    if not rigid.changed.any():
        return volumes
    # What is left on brows and eyes is their own noise, and a gap of some mm is a spike.
    left = np.nan_to_num(gaps) * robust_weights(gaps, REACH) * (rigid.changed & ~pair.doubtful)[sites.owner]
    swept_volumes(pair.points, sites.triangles, movement + normals * (left * pair.shared)[:, None], volumes)
    # Past its foot, a small swelling's margin would add more noise than volume.
    sure = np.square(smoothed(sites.wide, rigid.gaps, rigid.quality) / (FOOT * rigid.noise.wide)) ** 2
    return volumes * (sites.blend @ (sites.grown(rigid.changed) * sure / (1 + sure)).astype(np.float32)) / 1000


def volume_reasons(pair: Pair, rigid: Superimposition, volumes: Floats, detected: Bools) -> list[Reason]:
    """`detected` (P,) is the skin that detection saw in both scans."""
    sizes, reasons = np.abs(volumes), []
    limit = max(MOST_MISSED * (sizes @ pair.shared), LEAST_VOLUME)
    if (part := sizes @ (pair.shared & ~detected)) > limit:
        text = f"{part:.1f} ml of the change looks like something on the face in one scan; it was measured as skin"
        reasons.append(Reason(text, "covered_change"))
    sites = pair.sites
    around = smoothed(sites.wide, np.abs(rigid.gaps) * rigid.changed, pair.quality) * (rigid.changed & ~pair.hairline)
    if (part := max(sizes @ ~pair.shared, around @ (sites.sizes - pair.areas) / 1000)) > limit:
        text = f"the change runs into skin that one scan does not show, where about {part:.1f} ml more is left out"
        reasons.append(Reason(text, "unseen_change"))
    return reasons
