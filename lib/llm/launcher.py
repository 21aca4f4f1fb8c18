"""Start `vllm serve` on a free loopback port, wait until it is healthy, and stop it."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx2

from lib.llm.messages import ServerError
from lib.llm.quoting import masked, printable
from lib.llm.spec import VllmSpec

HOST = "127.0.0.1"
OWN_VLLM = Path(__file__).parents[2] / ".venv-vllm/bin/vllm"
KEEPER = Path(__file__).with_name("keeper.py")
LOG_LINES = 30
SECONDS_BETWEEN_LINES = 60
SERVE_ARGS = (
    "--enable-prefix-caching",
    "--enable-prompt-tokens-details",
    "--disable-uvicorn-access-log",
    "--generation-config=vllm",  # no sampling defaults from the model
    # The local back end's engine. The default one spells 0.1 as 0.10000000000000001.
    '--structured-outputs-config={"backend": "guidance", "disable_any_whitespace": true}',
)
# Turn off vLLM's usage reports, and keep its workers on loopback. The user's environment overrides these.
QUIET = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": HOST}


def count_gpus() -> int:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return 0
    present = len(re.findall(r"^GPU \d", listing, re.MULTILINE))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return present if visible is None else min(present, len(re.findall(r"(?:^|,) *\w", visible)))


def find_vllm(spec: VllmSpec) -> Path:
    """The program, once it is clear that this machine can run it."""
    if spec.needs_gpu and (gpus := count_gpus()) < spec.tensor_parallel:
        raise ServerError(
            f"{spec.label} needs {spec.tensor_parallel} NVIDIA GPU(s) under vLLM, and {gpus or 'no'} GPU(s) "
            "can be seen here (nvidia-smi, CUDA_VISIBLE_DEVICES). Nothing was started. Use a machine that "
            "has them, a running server (backend: server), or a small model in this process (backend: local)."
        )
    named = Path(os.environ.get("VLLM") or OWN_VLLM).expanduser()
    if not (program := shutil.which(named / "bin/vllm" if (named / "bin").is_dir() else named)):
        raise ServerError(f"There is no vLLM at {named}. Run `make vllm`, or name your own in VLLM.")
    return Path(program).absolute()


class VllmServer:
    def __init__(self, spec: VllmSpec, source: str, revision: str | None = None) -> None:
        self._spec, self._source, self._revision = spec, source, revision
        self._program = find_vllm(spec)
        self._port = _free_port()
        self.url = f"http://{HOST}:{self._port}/v1"
        self.key = secrets.token_hex(16)  # the port is open to every user of this machine
        self._keep_log = False

    def __enter__(self) -> Self:
        print(f"Starting vLLM for {self._spec.label}.", flush=True)
        path = f"{self._program.parent}{os.pathsep}{os.environ.get('PATH', '')}"  # its compilers lie there
        with tempfile.NamedTemporaryFile(prefix="vllm-", suffix=".log", delete=False) as log:
            self.log = Path(log.name)
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", str(KEEPER), str(os.getpid()), *self._command()],
                env=QUIET | os.environ | {"PATH": path, "VLLM_API_KEY": self.key, "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Jupyter kills a kernel's whole group, and the keeper must survive
            )
        try:
            self._wait_until_healthy()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._keeper.terminate()
        self._keeper.wait()
        with suppress(ProcessLookupError, PermissionError):  # left over only if the keeper was killed
            os.killpg(self._keeper.pid, signal.SIGKILL)
        if not self._keep_log:
            self.log.unlink(missing_ok=True)

    def failure(self, what: str) -> ServerError:
        """An error that shows the end of the log, which is then kept."""
        self._keep_log = True
        lines = masked(printable(self.log.read_text("utf-8", "replace")), self.key).splitlines()
        # A worker's error is the cause, and the front end's long traceback follows it.
        causes = [line for line in lines[:-LOG_LINES] if re.search(r"(^|[\])] )[\w.]+Error: ", line)]
        shown = [*causes[:1], "..."] if causes else []
        return ServerError("\n".join([f"{what} The end of {self.log}:", *shown, *lines[-LOG_LINES:]]))

    def _command(self) -> list[str]:
        spec = self._spec
        chosen = {
            "--tensor-parallel-size": spec.tensor_parallel,
            "--max-model-len": spec.context_tokens,
            "--revision": self._revision,
            "--tokenizer-revision": self._revision,
        }
        return [
            *(str(self._program), "serve", self._source, *SERVE_ARGS),
            *(f"{flag}={value}" for flag, value in chosen.items() if value),
            *spec.serve_args,  # a later flag overrides an earlier one
            *(f"--served-model-name={spec.model}", f"--host={HOST}", f"--port={self._port}"),
        ]

    def _wait_until_healthy(self) -> None:
        name, started, lines = self._spec.label, time.monotonic(), 0
        with httpx2.Client(trust_env=False) as client:
            while self._keeper.poll() is None:
                with suppress(httpx2.TransportError):
                    if client.get(f"http://{HOST}:{self._port}/health").is_success:
                        return
                waited = time.monotonic() - started
                if waited > self._spec.start_timeout:
                    raise self.failure(f"vLLM did not serve {name} within start_timeout, {waited:.0f} s.")
                if waited // SECONDS_BETWEEN_LINES > lines:
                    lines += 1
                    print(f"Still waiting for vLLM after {waited:.0f} s. Its log: {self.log}", flush=True)
                time.sleep(0.2)
        raise self.failure(f"vLLM stopped before it could serve {name}.")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]
