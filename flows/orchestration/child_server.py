"""Prefect's own command, in a process that ends with its parent, even if that is killed."""

import os
import runpy
import threading


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)  # it returns when the parent's end of the pipe is closed
    os._exit(0)


if __name__ == "__main__":
    # On Windows, loading a library can hang while standard input is being read.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=[pipe], daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
