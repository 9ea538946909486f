"""Times KISS-Matcher: `kiss.py CLOUDS.npz VOXEL`. It has no wheel for remend's Python, so it runs under another."""

import sys

import kiss_matcher
import numpy as np
from timing import timed

clouds, voxel = list(np.load(sys.argv[1]).values()), float(sys.argv[2])
print(timed(lambda: kiss_matcher.KISSMatcher(kiss_matcher.KISSMatcherConfig(voxel)).estimate(*clouds)))
