"""Progress bars and notices, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the library's progress while the block runs, and say so if kernels have to be compiled."""
    from numba.core import event
    from rich.console import Console
    from rich.progress import Progress, TaskID

    from remend.jobs.progress import reporting_to

    console = Console(stderr=True)
    bars = Progress(console=console, transient=True, disable=not console.is_terminal)
    tasks: dict[str, TaskID] = {}

    def show(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(label)
        bars.update(tasks[label], completed=done, total=total)

    class CompileNotice(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                console.print("Compiling kernels. Only the first run does this.")

        def on_end(self, _: Any) -> None:
            pass

    with bars, reporting_to(show), event.install_listener("numba:compile", CompileNotice()):
        yield
