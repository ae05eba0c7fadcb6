"""Arguments and display. Heavy libraries are imported inside the commands, so that --help answers at once."""

import atexit
import gc
import io
import logging
import signal
import sys

from typer.exceptions import TyperException

from rowmint.cli.app import app
from rowmint.errors import Interrupted, RowmintError, without_passwords


def main(arguments: list[str] | None = None) -> None:
    # What is imported and fitted lives to the end, so frequent collections find nothing, and a last one is no use.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("rowmint")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # column names may not fit the terminal's encoding
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind as on Ctrl-C, which removes partial files
    try:
        sys.exit(app(arguments, prog_name="rowmint", standalone_mode=False))
    except RowmintError as error:
        log.error("rowmint: %s", " ".join(str(error).splitlines()))
        sys.exit(130 if isinstance(error, Interrupted) else 1)
    except TyperException as error:
        if message := error.format_message():
            log.error("rowmint: %s See --help.", without_passwords(message.rstrip(".")) + ".")
        sys.exit(2)
