"""The options that choose a set of broken objects, which `train` and `evaluate` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from remend.errors import InputError

if TYPE_CHECKING:
    from remend.datasets.patterns import Entry

Subset = Literal["everyday", "artifact", "other"]
Split = Literal["train", "val"]


def chosen_breaks(
    sources: tuple[Path, ...], subset: Subset, split: Split, generated: int, meshes: Path | None = None
) -> list[Entry]:
    from remend.datasets.breaks import breaks_in, generated_breaks
    from remend.io import load_all

    if not sources and generated < 1:
        raise InputError("Give a set of breaks, or a number of them for --generated.")
    found = [entry for source in sources for entry in breaks_in(source, subset, split)]
    return found + generated_breaks(generated, split, meshes=load_all(meshes) if meshes else [])
