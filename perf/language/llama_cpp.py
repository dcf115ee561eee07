"""llama.cpp's server on loopback."""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import torch

HOST = "127.0.0.1"
_SLOT_TOKENS = 2048


@contextmanager
def llama_server(gguf, slots=1):
    """Yield the port of a server that has loaded the file, with as many threads as torch has."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    options = {"--model": gguf, "--host": HOST, "--port": port, "--threads": torch.get_num_threads()}
    options |= {"--parallel": slots, "--ctx-size": slots * _SLOT_TOKENS, "--flash-attn": "on", "--fit": "off"}
    command = ["llama-server", "--offline", *(str(part) for option in options.items() for part in option)]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            while not _is_ready(port):
                if server.poll() is not None:
                    raise RuntimeError(f"llama-server has stopped:\n{Path(log.name).read_text()[-2000:]}")
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


def complete(port, **fields):
    """A greedy completion from the server's own API, which takes token ids."""
    with closing(HTTPConnection(HOST, port)) as connection:
        connection.request("POST", "/completion", json.dumps({"temperature": 0, "cache_prompt": True} | fields))
        reply = json.load(connection.getresponse())
    if "error" in reply:
        raise RuntimeError(f"llama-server says: {reply['error']}")
    return reply


def _is_ready(port):
    with suppress(ConnectionError), closing(HTTPConnection(HOST, port)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
