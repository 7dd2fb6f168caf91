"""Prefect's own command, in a process that ends with its parent, even if that is killed."""

import os
import runpy
import sys
import threading


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # it returns when the parent's end of the pipe is closed
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
