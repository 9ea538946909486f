"""Put 3D scans back together: mend broken objects and align overlapping scans.

Names are imported on first use, so that `import remend` and `remend --help` load nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from remend.errors import InputError

if TYPE_CHECKING:
    from remend.assembly.pipeline import assemble as assemble
    from remend.descriptors.features import Features as Features
    from remend.descriptors.features import describe as describe
    from remend.geometry.shape import Shape as Shape
    from remend.io import load as load
    from remend.registration.aligning import align as align
    from remend.registration.pipeline import register as register
    from remend.registration.result import Registration as Registration
    from remend.results.arrangement import Arrangement as Arrangement
    from remend.results.exports import export as export
    from remend.simulate.fracture import fracture as fracture

__version__ = "0.1.0"

_HOMES = {
    "Arrangement": "remend.results.arrangement",
    "Features": "remend.descriptors.features",
    "Registration": "remend.registration.result",
    "Shape": "remend.geometry.shape",
    "align": "remend.registration.aligning",
    "assemble": "remend.assembly.pipeline",
    "describe": "remend.descriptors.features",
    "export": "remend.results.exports",
    "fracture": "remend.simulate.fracture",
    "load": "remend.io",
    "register": "remend.registration.pipeline",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'remend' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
