"""Short, readable and unique names for pieces."""

from collections import Counter
from collections.abc import Sequence

from remend.geometry.shape import Shape


def unique_names(shapes: Sequence[Shape]) -> list[str]:
    """Each shape's own name, lengthened where it clashes: by the extension, by folders, and at last by a number."""
    names = [_printable(shape.name) for shape in shapes]
    clashes: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        clashes.setdefault(name, []).append(index)
    for indices in clashes.values():
        if len(indices) > 1:
            for index, name in zip(indices, _told_apart([shapes[index] for index in indices]), strict=True):
                names[index] = _printable(name)
    return numbered(names)


def numbered(names: Sequence[str]) -> list[str]:
    """`names`, with "-1", "-2" and so on after those that repeat."""
    counts, last = Counter(names), Counter[str]()
    result = []
    for name in names:
        unique = name
        while counts[name] > 1 and unique in counts:
            last[name] += 1
            unique = f"{name}-{last[name]}"
        result.append(unique)
    return result


def _told_apart(shapes: list[Shape]) -> list[str]:
    """The shortest spelling that separates as many of these namesakes as their paths can."""
    deepest = max(len(shape.file.parts) if shape.file else 0 for shape in shapes)
    spellings = [[shape.name for shape in shapes]]
    for depth in range(1, deepest):
        spellings += [[_spelled(shape, depth, suffix) for shape in shapes] for suffix in (False, True)]
    return max(spellings, key=lambda names: len(set(names)))


def _spelled(shape: Shape, depth: int, with_suffix: bool) -> str:
    if shape.file is None:
        return shape.name
    steps = [*shape.file.parts[1:-1], shape.file.name if with_suffix else shape.file.stem][-depth:]
    return "/".join(steps if shape.part is None else [*steps, shape.part])


def _printable(name: str) -> str:
    """Without control characters, or the stand-ins for a file name's undecodable bytes."""
    return "".join(character if character.isprintable() else "_" for character in name) or "shape"
