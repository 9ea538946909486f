"""`write`: a shape to a file."""

from pathlib import Path

from remend.errors import InputError
from remend.geometry.shape import Shape
from remend.io import formats
from remend.io.checks import Fault, standardised
from remend.io.output import Inputs, StrPath, check_file, writing_file


def write(shape: Shape, path: StrPath, *, inputs: Inputs = ()) -> None:
    """Save `shape` in the format of the path's extension, with all of it that the format can hold.

    The file appears whole or not at all. It never replaces the shape's own file, one of `inputs`, or a file that
    remend did not write.

    Raises:
        InputError: The extension is unknown, the format cannot hold the shape, or the place is taken or full.
    """
    _check_extension(Path(path))
    try:
        with writing_file(path, inputs=[shape, *inputs]) as temporary:
            formats.module_for(temporary).write(standardised(shape), temporary)
    except Fault as fault:
        raise InputError(f"{path} {fault}.") from None


def check_writable(path: StrPath, *, inputs: Inputs = ()) -> None:
    """Raise InputError now if `write` would refuse `path` later."""
    _check_extension(Path(path))
    check_file(path, inputs=inputs)


def _check_extension(path: Path) -> None:
    if path.suffix.lower() not in formats.WRITABLE:
        raise InputError(f"{path} needs the extension of a format that remend writes ({', '.join(formats.WRITABLE)}).")
