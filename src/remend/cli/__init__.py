"""The `remend` command. Each verb is one module that parses, calls the library and shows the result."""

import atexit
import gc
import sys

from cyclopts import App

from remend import InputError, __version__
from remend.cli.align import align
from remend.cli.assemble import assemble
from remend.cli.attention import attention
from remend.cli.demo import demo
from remend.cli.describe import describe
from remend.cli.evaluate import evaluate
from remend.cli.export import export
from remend.cli.fracture import fracture
from remend.cli.register import register
from remend.cli.train import train

UNUSABLE_INPUT = 2
INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = App(
    name="remend",
    version=__version__,
    help_format="plaintext",  # loading the Markdown parser would take a fifth of the time of --help
    help="""Put 3D scans back together.

    Example: remend assemble tray/ -o mended/
    """,
)
app.command(assemble)
app.command(register)
app.command(align)
app.command(describe)
app.command(export)
app.command(fracture)
app.command(attention)
app.command(demo)
app.command(train)
app.command(evaluate)


def main() -> None:
    # numba and scipy make many lasting objects. Searching them for garbage, as they are made and again at the exit,
    # would take a fifth of a small job's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(UNUSABLE_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
