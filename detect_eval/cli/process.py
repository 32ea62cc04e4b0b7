"""The exit statuses, and settings for a process that does nothing but run one command."""

import atexit
import gc
import os
import signal
import threading
from collections.abc import Callable

SOME_IMAGES_FAILED, BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141
OBJECTS_BETWEEN_COLLECTIONS = 100_000

before_interrupted_exit: list[Callable[[], None]] = []


def take_over() -> None:
    # Most objects are modules, which live until the end. Searching them for garbage slows a short run.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        _exit_at_ctrl_c()


def _exit_at_ctrl_c() -> None:
    """KeyboardInterrupt waits for any compiled step to end, and within an import it can become another error.

    So the process ends at once instead: from the main thread if that is free, and else from a second one.
    """
    signal.signal(signal.SIGINT, _exit)
    reader, writer = os.pipe()
    if os.name == "posix":
        os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)

    def watch() -> None:
        while os.read(reader, 1)[0] != signal.SIGINT:
            pass
        _exit()

    threading.Thread(target=watch, daemon=True).start()


def _exit(*_: object) -> None:
    try:
        for clean_up in before_interrupted_exit:
            clean_up()
    finally:
        os._exit(INTERRUPTED)
