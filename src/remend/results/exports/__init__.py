"""A result in the files of other programs. One module a program."""

from remend.results.exports.exporting import export

__all__ = ["export"]
