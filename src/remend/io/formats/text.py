"""Text tables."""

from pathlib import Path


def holds_points(path: Path) -> bool:
    return False
