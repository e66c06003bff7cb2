import os
import signal
import subprocess
from dataclasses import dataclass

import pytest
import requests
from playwright.sync_api import sync_playwright

from tests.support.browsing import CHROMIUM_FLAGS, Tabs
from tests.support.live import HOLDFIRST, answers, environment, eventually, kill
from tests.support.mailbox import free_port
from tests.support.world import Rig


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="package")
def browser(chromium, playwright):
    launched = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
    yield launched
    launched.close()


@pytest.fixture(scope="package")
def rig(tmp_path_factory, sandbox, mailbox):
    """A page is the same on either database, so `world` is on SQLite alone."""
    with Rig(tmp_path_factory.mktemp("shop"), None, sandbox, mailbox) as made:
        yield made


@dataclass
class Demo:
    url: str
    printed: dict

    def api(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.printed['API key']}"}
        answer = requests.request(
            "GET" if body is None else "POST",
            f"{self.url}/api/v1{path}",
            json=body,
            headers=headers,
        )
        answer.raise_for_status()
        return answer.json()


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """`holdfirst demo`, run from another folder.

    HOLDFIRST_COMMAND names an installed one to try.
    """
    folder, port = tmp_path_factory.mktemp("demo"), free_port()
    command = [os.environ["HOLDFIRST_COMMAND"]] if "HOLDFIRST_COMMAND" in os.environ else HOLDFIRST
    # A real shop's settings are in the environment, and the demo must touch none of it.
    real = environment(data_dir=folder / "real", database_url=f"sqlite:///{folder}/real.sqlite3")
    output, url = folder / "output", f"http://127.0.0.1:{port}"
    with output.open("w") as file:
        process = subprocess.Popen(
            [*command, "demo", "--port", str(port)],
            cwd=folder,
            env=real,
            stdout=file,
            start_new_session=True,
        )
    try:
        eventually(lambda: answers(url), 90)
        lines = output.read_text().splitlines()
        assert f"The demo shop is at {url}" in lines
        yield Demo(url, dict(line.split(": ", 1) for line in lines if ": " in line))
        process.send_signal(signal.SIGTERM)
        assert (process.wait(30), list(folder.iterdir())) == (0, [output])
    finally:
        kill(process)


@pytest.fixture
def tabs(browser, demo):
    with Tabs(browser, demo.url) as opened:
        yield opened
