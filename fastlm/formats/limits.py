"""The largest input that is read. Each limit lies well above real use."""

from fastlm.core.errors import ScanError

MAX_VERTICES = 20_000_000  # ten times a dense photogrammetry scan
MAX_TRIANGLES = 2 * MAX_VERTICES
MAX_PARTS = 20_000  # meshes in one scene; a scan has a few
MAX_SCAN_BYTES = 4 * 2**30  # MAX_VERTICES as a textured OBJ
MAX_UNPACKED_BYTES = 2**29  # an FRGC scan unpacks to 14 MB
MAX_VOXELS = 2**30  # 1024 cubed; the largest cone-beam CT has half as many
MAX_SLICES = 20_000  # files of one DICOM series; a whole body in thin slices has 4,000
MAX_MATERIAL_BYTES = 2**24
MAX_LANDMARK_BYTES = 2**29  # 50,000 scans of 100 landmarks as a long CSV


def check_counts(name: object, vertices: int, faces: int = 0) -> None:
    """Refuse what a header claims, before anything is allocated for it."""
    for count, limit, what in ((vertices, MAX_VERTICES, "vertices"), (faces, MAX_TRIANGLES, "faces")):
        if not 0 <= count <= limit:
            raise ScanError(f"{name}: it claims {count:,} {what}, and the limit is {limit:,}")
