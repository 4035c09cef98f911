"""How a command ends when something is wrong, or on Ctrl-C."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from typing import TextIO

from trainers.runs import advice

INTERRUPTED = 130
_SHOW_CURSOR = "\x1b[?25h"


def complain(message: str, notes: Sequence[str], stream: TextIO) -> None:
    """One line, whatever a file's name or content has put into the message."""
    if notes:
        message = " ".join([message.rstrip(".") + ".", *notes])
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    print(f"robust-nav: {line}", file=stream, flush=True)


def exit_at_once_on_ctrl_c() -> None:
    """For work that survives being killed.

    A `KeyboardInterrupt` would wait for the running kernel, and the compiler can swallow one.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return  # a background job, which ignores Ctrl-C
    stream, (listener, bell) = sys.stderr, socket.socketpair()

    def wait() -> None:
        while listener.recv(1)[0] != signal.SIGINT:
            pass
        try:
            stream.write(f"{_SHOW_CURSOR}\n" if stream.isatty() else "")  # below the progress bar
            complain("stopped.", advice.current, stream)
        finally:
            os._exit(INTERRUPTED)

    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach())
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=wait, daemon=True).start()
