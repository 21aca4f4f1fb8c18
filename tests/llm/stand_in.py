"""An OpenAI-compatible server on loopback whose faults a test chooses. As a program, it plays `vllm`."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HANG, TRICKLE, DROP = object(), object(), object()


def prompt_of(body):
    return body["messages"][-1]["content"] if "messages" in body else body["prompt"]


def completion(content, prompt_tokens=7, reply_tokens=3, finish="stop", logprobs=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish, "logprobs": logprobs}
    return {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": reply_tokens}}


def echo(body, context=10**9):
    """Repeat the prompt in capitals. A word is a token, and those beyond `context` are dropped."""
    answer = completion(prompt_of(body).upper(), min(len(prompt_of(body).split()), context))
    if "prompt" in body:
        answer["choices"][0]["text"] = answer["choices"][0].pop("message")["content"]
    return answer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, "")

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.seen.append({"path": self.path, "headers": self.headers, "body": body})
        answer = server.script.pop(0) if server.script else server.respond(body)
        with suppress(OSError):
            if answer is HANG:
                server.closing.wait()
            elif answer is TRICKLE:
                self.send_response(200)
                self.end_headers()
                while not server.closing.wait(0.02):
                    self.wfile.write(b"\n")
            elif answer is not DROP:
                self.answer(*(answer if isinstance(answer, tuple) else (200, answer)))

    def answer(self, status, content, headers=()):
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data), "retry-after-ms": 1}
        for name, value in (usual | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """Answers come from `script` while it lasts, then from `respond`. One may be (status, body, headers)."""

    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.seen, self.script, self.respond = [], [], echo
        self.closing = threading.Event()

    def spec(self, **changes):
        return {"backend": "server", "model": "stand-in", "base_url": self.url} | changes


@contextmanager
def serving():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def play_vllm():
    """Like vLLM it has a worker process. This one ignores SIGTERM."""
    flags = dict(argument.partition("=")[::2] for argument in sys.argv[3:])
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    worker = subprocess.Popen(["sleep", "300"])
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    start = {"pids": [os.getppid(), os.getpid(), worker.pid], "arguments": sys.argv[1:]}
    with Path(os.environ["STARTS"]).open("a") as file:
        print(json.dumps(start), file=file)
    if "--crash" in flags:
        print("WARNING [system_utils.py:255] This can cause errors like `OSError: [Errno 24]`")
        print("(Worker pid=1) ERROR [core.py:1] torch.OutOfMemoryError: the cause")
        print(*(f"line {number}" for number in range(100)), sep="\n")
        sys.exit(3)
    if "--stall" in flags:
        print("loading weights")
        worker.wait()

    def respond(body):
        if server.seen[-1]["headers"]["Authorization"] != f"Bearer {os.environ['VLLM_API_KEY']}":
            return 401, ""
        if prompt_of(body) == "die":
            print("the engine is dead")
            os._exit(1)
        return echo(body)

    server = StandIn(int(flags["--port"]))
    server.respond = respond
    server.serve_forever()


if __name__ == "__main__":
    play_vllm()
