"""A real S3-compatible server of the tests' own, on loopback. It checks every signature."""

import os
import secrets
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import requests
from minio import Minio

from tests.support.live import eventually
from tests.support.mailbox import free_port

KEY, SECRET = "tests:shop", "s3cr3t/of+the-bucket"
_PYTHON = "/usr/bin/python3"


class S3Server:
    @staticmethod
    def is_installed():
        return Path("/usr/lib/python3/dist-packages/swift").exists()

    def __init__(self, folder):
        self._folder, self.port = folder, free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.client = Minio(f"127.0.0.1:{self.port}", KEY, SECRET, secure=False, region="us-east-1")

    def __enter__(self):
        program = Path(__file__).with_name("swift-server")
        self._process = subprocess.Popen(
            [_PYTHON, "-I", program, self._folder, str(self.port), KEY, SECRET]
        )
        eventually(self._listens)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @contextmanager
    def frozen(self):
        """It takes connections, and answers on none."""
        os.kill(self._process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._process.pid, signal.SIGCONT)


class NewBucket:
    """The shop has the prefix shop/ in it."""

    def __init__(self, server):
        self.server, self.client, self.name = server, server.client, f"b-{secrets.token_hex(4)}"
        self.client.make_bucket(self.name)
        self.url = self.url_with(SECRET)

    def url_with(self, secret):
        return f"s3://{quote(KEY)}:{secret}@{self.name}/shop?endpoint={self.server.endpoint}"

    def keys(self, under=""):
        found = self.client.list_objects(self.name, f"shop/{under}", recursive=True)
        return sorted(each.object_name.removeprefix(f"shop/{under}") for each in found)

    def write(self, key, content):
        link = self.client.presigned_put_object(self.name, f"shop/{key}")
        requests.put(link, content).raise_for_status()
