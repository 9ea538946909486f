"""Grows bodies join by join, surest first, and undoes joins that the grown body contradicts."""

from collections.abc import Callable
from typing import NamedTuple

from remend.assembly.proposals import Effort
from remend.assembly.tray import Tray


class Stage(NamedTuple):
    effort: Effort
    reach: int  # an unchanged body is tried against only so many others
    bar: float  # log-odds that a join needs


# Easy joins come cheaply, and each one makes the next easier. Doubtful ones wait until their rivals have been sought.
STAGES = (
    Stage(Effort(sites=250, references=30, peaks=3, finalists=8), 160, 4.0),
    Stage(Effort(sites=500, references=100, peaks=6, finalists=16), 40, 3.0),
    Stage(Effort(sites=150, references=150, peaks=16, finalists=32), 40, 1.5),
)
_COAXED_BAR = 4.0  # as in the first stage: members that are free to settle make any join look better
_MOST_PASSES = 4  # of undoing and searching again, which might otherwise go round in circles


def search(tray: Tray, on_progress: Callable[[Tray], None] = lambda _: None) -> None:
    """Join what can be joined on `tray`. `on_progress` is called whenever there is more to remember."""
    tray.undo_contradicted()
    for _ in range(_MOST_PASSES):
        for number, stage in enumerate(STAGES):
            tray.grow(stage.bar)
            while tray.explore(stage.effort, stage.reach, number) or tray.coax(_COAXED_BAR):
                on_progress(tray)
                tray.grow(stage.bar)
        if not tray.undo_contradicted():
            break
    on_progress(tray)
