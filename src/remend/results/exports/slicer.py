"""3D Slicer's transforms (.tfm), which are ITK's: in LPS coordinates, and from the group into the piece."""

import numpy as np

from remend.geometry.poses import inverse
from remend.results.exports.job import Job, numbers_text
from remend.results.poses_file import SavedPlacement, anchor_of

_LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_HEADER = 1024  # bytes, within which Slicer notes a mesh's coordinate system
_TEMPLATE = """#Insight Transform File V1.0
#Transform 0
Transform: AffineTransform_double_3_3
Parameters: {} {}
FixedParameters: 0 0 0
"""


def write(job: Job) -> None:
    for name, members in job.groups():
        lps_from_group = _lps_from_file(anchor_of(members))
        for member in members:
            pose = _lps_from_file(member) @ inverse(lps_from_group @ member.transform)
            text = _TEMPLATE.format(numbers_text(pose[:3, :3]), numbers_text(pose[:3, 3]))
            job.write(f"{name}/{job.stems[member.id]}.tfm", text)


def _lps_from_file(member: SavedPlacement) -> np.ndarray:
    """Slicer takes a mesh to be in LPS unless its header says otherwise."""
    if member.file is None:
        return np.eye(4)
    member.check_unchanged()
    with member.file.open("rb") as file:
        return _LPS_FROM_RAS if b"SPACE=RAS" in file.read(_HEADER) else np.eye(4)
