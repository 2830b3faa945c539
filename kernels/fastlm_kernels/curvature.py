"""Mean and Gaussian curvature, from a quadric fitted by weighted least squares around each vertex."""

import math

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.clusters import AREA, CENTRE, NORMAL, SPREAD
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.vector import Vector, dot

FEWEST = 12  # clusters in a fit: twice the quadric's unknowns. On a coarse mesh the radius grows to hold them.
MOST = 512  # clusters in a fit; several times what a surface has within the radius
RIDGE = 1e-9  # of the total weight: keeps a fit to points in a line finite


@inline
def _offset(points: Floats, row: int, column: int, origin: Vector) -> Vector:
    return points[row, column] - origin[0], points[row, column + 1] - origin[1], points[row, column + 2] - origin[2]


@inline
def _covariance(moments: Floats, c: int, a: Vector, b: Vector) -> float:
    return (
        moments[c, SPREAD] * a[0] * b[0]
        + moments[c, SPREAD + 1] * a[1] * b[1]
        + moments[c, SPREAD + 2] * a[2] * b[2]
        + moments[c, SPREAD + 3] * (a[0] * b[1] + a[1] * b[0])
        + moments[c, SPREAD + 4] * (a[0] * b[2] + a[2] * b[0])
        + moments[c, SPREAD + 5] * (a[1] * b[2] + a[2] * b[1])
    )


@inline
def _frame(x: float, y: float, z: float, unit: float) -> tuple[Vector, Vector, Vector]:
    """Two tangents and the normal, each 1 / unit long."""
    length = math.sqrt(x * x + y * y + z * z)
    x, y, z = x / length, y / length, z / length
    sign = 1.0 if z >= 0 else -1.0
    a = -1 / (sign + z)
    return (
        ((1 + sign * x * x * a) / unit, sign * x * y * a / unit, -sign * x / unit),
        (x * y * a / unit, (sign + y * y * a) / unit, -y / unit),
        (x / unit, y / unit, z / unit),
    )


@kernel
def _fit(rows: Floats, count: int, u0: float, v0: float, h0: float) -> tuple[float, float]:
    """(mean, Gaussian) curvature of the quadric fitted around (u0, v0, h0). rows: u, v, h, area, uu, uv, vv."""
    # Named sums stay in registers, and let the loop run on several clusters at once.
    s = su = sv = sa = sb = sc = sh = uu = uv = ua = ub = uc = uh = vv = va = vb = vc = vh = 0.0
    aa = ab = ac = ah = bb = bc = bh = cc = ch = 0.0
    for k in range(count):
        u, v, h, a, b, c = rows[0, k], rows[1, k], rows[2, k], rows[4, k], rows[5, k], rows[6, k]
        inside = 1 - (u - u0) ** 2 - (v - v0) ** 2 - (h - h0) ** 2
        w = rows[3, k] * (inside if inside > 0 else 0.0)
        wu, wv, wa, wb, wc = w * u, w * v, w * a, w * b, w * c
        s, su, sv, sa, sb, sc, sh = s + w, su + wu, sv + wv, sa + wa, sb + wb, sc + wc, sh + w * h
        uu, uv, ua, ub, uc, uh = uu + wu * u, uv + wu * v, ua + wu * a, ub + wu * b, uc + wu * c, uh + wu * h
        vv, va, vb, vc, vh = vv + wv * v, va + wv * a, vb + wv * b, vc + wv * c, vh + wv * h
        aa, ab, ac, ah = aa + wa * a, ab + wa * b, ac + wa * c, ah + wa * h
        bb, bc, bh, cc, ch = bb + wb * b, bc + wb * c, bh + wb * h, cc + wc * c, ch + wc * h
    # Gaussian elimination of the constant, u, v, uu and uv in turn.
    ridge = RIDGE * s
    f, g, p, q, r = su / s, sv / s, sa / s, sb / s, sc / s
    uu, uv, ua, ub, uc, uh = uu + ridge - f * su, uv - f * sv, ua - f * sa, ub - f * sb, uc - f * sc, uh - f * sh
    vv, va, vb, vc, vh = vv + ridge - g * sv, va - g * sa, vb - g * sb, vc - g * sc, vh - g * sh
    aa, ab, ac, ah = aa + ridge - p * sa, ab - p * sb, ac - p * sc, ah - p * sh
    bb, bc, bh, cc, ch = bb + ridge - q * sb, bc - q * sc, bh - q * sh, cc + ridge - r * sc, ch - r * sh
    g, p, q, r = uv / uu, ua / uu, ub / uu, uc / uu
    vv, va, vb, vc, vh = vv - g * uv, va - g * ua, vb - g * ub, vc - g * uc, vh - g * uh
    aa, ab, ac, ah = aa - p * ua, ab - p * ub, ac - p * uc, ah - p * uh
    bb, bc, bh, cc, ch = bb - q * ub, bc - q * uc, bh - q * uh, cc - r * uc, ch - r * uh
    p, q, r = va / vv, vb / vv, vc / vv
    aa, ab, ac, ah = aa - p * va, ab - p * vb, ac - p * vc, ah - p * vh
    bb, bc, bh, cc, ch = bb - q * vb, bc - q * vc, bh - q * vh, cc - r * vc, ch - r * vh
    q, r = ab / aa, ac / aa
    bb, bc, bh, cc, ch = bb - q * ab, bc - q * ac, bh - q * ah, cc - r * ac, ch - r * ah
    c = (ch - bc / bb * bh) / (cc - bc / bb * bc)
    b = (bh - bc * c) / bb
    a = (ah - ab * b - ac * c) / aa
    v = (vh - va * a - vb * b - vc * c) / vv
    u = (uh - uv * v - ua * a - ub * b - uc * c) / uu
    metric = 1 + u * u + v * v
    mean = (b * u * v - a * (1 + v * v) - c * (1 + u * u)) / metric
    return mean / math.sqrt(metric), (4 * a * c - b * b) / (metric * metric)


@kernel
def fit_curvature(
    vertices: Floats, clusters: tuple[Ints, Ints, Ints, Ints], moments: Floats, radius: float, curvatures: Floats
) -> None:
    """Fill curvatures (2, N) with the mean and the Gaussian. The mean is positive where the surface bulges.

    clusters and moments come from clusters.py. A vertex on a piece too small to fit is left as it is.
    """
    member_starts, members, link_starts, links = clusters
    near, seen = np.empty(MOST, np.int32), np.full(len(moments), -1, np.int32)
    rows = np.empty((7, MOST))
    for c in range(len(moments)):
        origin = (moments[c, CENTRE], moments[c, CENTRE + 1], moments[c, CENTRE + 2])
        extent = 0.0
        for m in range(member_starts[c], member_starts[c + 1]):
            d = _offset(vertices, members[m], 0, origin)
            extent = max(extent, dot(d, d))
        reach = (radius + math.sqrt(extent)) ** 2
        # Walk along the surface, so that the other lip or the back of an ear stays out of the fit.
        near[0], seen[c] = c, c
        head, count, widest = 0, 1, 0.0
        while head < count:
            forced = count < FEWEST
            first = link_starts[near[head]]
            for link in range(first, min(link_starts[near[head] + 1], first + MOST)):
                other = links[link]
                if seen[other] != c and count < MOST:
                    seen[other], near[count] = c, other
                    d = _offset(moments, other, CENTRE, origin)
                    count += forced | (dot(d, d) < reach)
                    widest = max(widest, dot(d, d) * forced)
            head += 1
        if count < 6:
            continue
        unit = max(radius, 1.1 * math.sqrt(widest))
        nx = ny = nz = 0.0
        for k in range(count):
            d = _offset(moments, near[k], CENTRE, origin)
            w = max(1 - dot(d, d) / (unit * unit), 0.0)
            nx += w * moments[near[k], NORMAL]
            ny += w * moments[near[k], NORMAL + 1]
            nz += w * moments[near[k], NORMAL + 2]
        along, across, normal = _frame(nx, ny, nz, unit)
        for k in range(count):
            other = near[k]
            d = _offset(moments, other, CENTRE, origin)
            u, v, h = dot(d, along), dot(d, across), dot(d, normal)
            rows[0, k], rows[1, k], rows[2, k], rows[3, k] = u, v, h, moments[other, AREA]
            # A centroid lies under a curved surface by what the cluster's own spread adds to these terms.
            uu = u * u + _covariance(moments, other, along, along)
            uv = u * v + _covariance(moments, other, along, across)
            vv = v * v + _covariance(moments, other, across, across)
            # On a circle the height goes with the squared chord, not with its shadow on the tangent plane.
            chord = 1 + h * h / max(uu + vv, h * h, RIDGE)
            rows[4, k], rows[5, k], rows[6, k] = uu * chord, uv * chord, vv * chord
        for m in range(member_starts[c], member_starts[c + 1]):
            d = _offset(vertices, members[m], 0, origin)
            mean, gaussian = _fit(rows, count, dot(d, along), dot(d, across), dot(d, normal))
            curvatures[0, members[m]], curvatures[1, members[m]] = mean / unit, gaussian / (unit * unit)
