"""A few numbers that are alike for neighbours.

They broke from the same material and the same stretch of wall, so their fractures are alike in relief, and their rims
in thickness and texture.
"""

import numpy as np

from remend.assembly.sites import Sites

# For each measure, its quantiles, and by how much their logarithms differ between simulated neighbours.
_FINE_RELIEF = {0.15: 0.16, 0.5: 0.12}
_COARSE_RELIEF = {0.25: 0.11, 0.5: 0.11}
_WALL = {0.5: 0.66, 0.8: 0.37}
_ROUGHNESS = {0.15: 0.25, 0.5: 0.19, 0.85: 0.19}
_BREADTH = {0.5: 0.53}  # the fracture's area for each unit of rim


def signature_of(sites: Sites) -> np.ndarray:
    """Neighbours differ by about one in each number."""
    _, face, rim = sites
    measures = (
        (np.linalg.norm(face.fine_relief, axis=1), _FINE_RELIEF),
        (np.linalg.norm(face.coarse_relief, axis=1), _COARSE_RELIEF),
        (rim.wall, _WALL),
        (rim.roughness, _ROUGHNESS),
        (np.array([len(face.points) / (len(rim.points) + 1)]), _BREADTH),
    )
    return np.concatenate(
        [
            np.log(np.quantile(values if len(values) else 1, list(spreads)) + 0.01) / list(spreads.values())
            for values, spreads in measures
        ]
    )
