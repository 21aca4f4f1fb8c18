"""Run a server for as long as its owner lives: `python keeper.py OWNER_PID COMMAND...`.

An owner that is killed cannot clean up, so this process does. It must lead a process group of its own.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 15


def keep(owner: int, command: list[str]) -> None:
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    server = subprocess.Popen(command)
    try:
        while not signals and os.getppid() == owner and server.poll() is None:
            time.sleep(0.1)
        if server.poll() is not None:
            print(f"The server exited with status {server.returncode}.", flush=True)
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)  # the workers, which hold the GPUs, and this process too


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
