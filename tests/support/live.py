"""The shop as it is really run: its own commands, in their own processes, on real time."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import requests

from tests.support import forked
from tests.support.databases import start_migrated
from tests.support.mailbox import free_port
from tests.support.stripe_side import StripeSide
from tests.support.world import PASSWORD, ROOT, SAMPLE

HOLDFIRST = [sys.executable, str(ROOT / "launcher.py")]
OWNER = "owner@shop.example"


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not true within {seconds} seconds"
        time.sleep(0.05)
    return result


def answers(url):
    with suppress(requests.RequestException):
        return requests.get(f"{url}/healthz", timeout=5).ok


def environment(**settings):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("HOLDFIRST_")
    }
    return inherited | {
        f"HOLDFIRST_{name.upper()}": str(value) for name, value in settings.items() if value
    }


def kill(process):
    """With its workers: each process here leads a group of its own."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


class LiveShop:
    def __init__(self, folder, database_url, sandbox, mailbox):
        self.folder, self.mail, self.port = folder, mailbox, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._sandbox, self._processes = sandbox, []
        sandbox.reset(f"{self.url}/webhooks/stripe")
        mailbox.reset()
        self.stripe = StripeSide(sandbox)
        self.settings = {
            "data_dir": folder / "data",
            "backups_kept": "0",
            "database_url": database_url,
            "public_url": self.url,
            "stripe_secret_key": "sk_test_live_tests",
            "stripe_webhook_secret": sandbox.webhook_secret,
            "stripe_api_base": sandbox.url,
            "country_header": "CF-IPCountry",
            "smtp_url": mailbox.url,
            "mail_from": "hello@shop.example",
        }

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def __enter__(self):
        self._log = (self.folder / "log").open("a")
        return self

    def __exit__(self, *_):
        self._sandbox.reset()
        self.kill()
        self._log.close()
        sys.stderr.write(self.log[-5000:])

    def run(self, *arguments, check=True):
        done = forked.run(arguments, environment(**self.settings), self.folder)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def set_up(self, capacity=8, more=""):
        """With the sample catalogue, and `more` of it."""
        file = self.folder / "shop.toml"
        file.write_text(
            SAMPLE.read_text().replace("capacity = 8", f"capacity = {capacity}", 1) + more
        )
        if not self.settings["database_url"]:
            start_migrated(self.settings["data_dir"])
        self.run("catalogue", "load", file)
        self.key = self.run("api-key", "create", "tests").stdout.strip()
        return self

    def start(self, *arguments):
        log = self.folder / "log"
        self._processes.append(
            forked.Command(arguments, environment(**self.settings), self.folder, log, log)
        )
        return self._processes[-1]

    def spawn(self, *command, cwd=None, **variables):
        """Any other program."""
        env = environment(**self.settings) | variables
        self._processes.append(
            subprocess.Popen(
                command, env=env, cwd=cwd or self.folder, start_new_session=True, stderr=self._log
            )
        )
        return self._processes[-1]

    def serve(self, *options, program=None, port=None):
        arguments = "serve", "--bind", f"127.0.0.1:{port or self.port}", *options
        process = self.spawn(*program, *arguments) if program else self.start(*arguments)
        eventually(lambda: answers(f"http://127.0.0.1:{port or self.port}"))
        return process

    def kill(self):
        while self._processes:
            kill(self._processes.pop())

    def api(self, path, body=None, *, url=None):
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {self.key}"}
        return requests.request(
            method, f"{url or self.url}/api/v1{path}", json=body, headers=headers, timeout=90
        )

    def checkout(self, *items, url=None, **body):
        return self.api(
            "/checkouts", {"items": items, "email": "buyer@example.com"} | body, url=url
        )

    def buy(self, *items, **body):
        order = self.checkout(*items, **body).json()
        self.stripe.pay(order["checkout_url"])
        return order

    def owner(self):
        """A session in which the owner has signed in."""
        link = re.search(r"http\S+", self.run("staff", "add", OWNER, "--role", "owner").stdout)[0]
        session = requests.Session()
        for url in (link, f"{self.url}/staff/login"):
            self.post(session, url, email=OWNER, password=PASSWORD)
        return session

    def post(self, session, url, files=None, **fields):
        """The form on that page."""
        token = re.search(r'name="csrf_token" value="([^"]+)"', session.get(url).text)[1]
        return session.post(
            url, fields | {"csrf_token": token}, files=files, headers={"Referer": url}
        )

    def status(self, order):
        return self.api(f"/orders/{order['id']}").json()["status"]
