"""Reading and writing shapes. Each format's library is imported when a file of that format is met."""

from remend.io.loading import Source, load, load_all
from remend.io.output import check_file, check_folder, writing_file, writing_folder
from remend.io.writing import check_writable, write

__all__ = [
    "Source",
    "check_file",
    "check_folder",
    "check_writable",
    "load",
    "load_all",
    "write",
    "writing_file",
    "writing_folder",
]
