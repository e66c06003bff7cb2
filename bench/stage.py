"""The processes of one run: the shop, the floor and the sandbox."""

import array
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests
from flask import Flask

from app import create_app
from bench.server import ROOMY, RUSH_SEATS, SLOTS
from models import migrate
from models.database import disconnect
from rules.stripe_facts import EVENTS
from services.catalogue import catalogue
from services.staff import api_keys
from settings import Settings
from tests.support.mailbox import free_port

ROOT = Path(__file__).parent.parent


@dataclass
class Served:
    url: str
    process: psutil.Process
    counter: Path
    idle_rate: float = 0  # statements a second, in which its tasks only look for work

    @property
    def statements(self) -> int:
        return sum(array.array("q", self.counter.read_bytes()))

    def measure_idling(self, seconds: int = 3) -> None:
        time.sleep(2)  # until its first housekeeping is over
        before = self.statements
        time.sleep(seconds)
        self.idle_rate = (self.statements - before) / seconds

    @property
    def cpu_seconds(self) -> float:
        return sum(sum(worker.cpu_times()[:2]) for worker in self.process.children())

    @property
    def megabytes(self) -> float:
        return float(max(worker.memory_info().rss for worker in self.process.children())) / 2**20

    @property
    def unshared_megabytes(self) -> float:
        """What one more worker would add. The rest is shared with the process that forked it."""
        return float(max(each.memory_full_info().uss for each in self.process.children())) / 2**20

    @property
    def most_megabytes(self) -> float:
        """At any moment so far, as Linux has recorded it."""
        files = (Path(f"/proc/{each.pid}/status").read_text() for each in self.process.children())
        return max(int(text.partition("VmHWM:")[2].split()[0]) for text in files) / 2**10


class Stage(ExitStack):
    def __init__(self, folder: Path, new_database: Callable[[], str | None]) -> None:
        super().__init__()
        self.new_database = new_database
        self.memory: dict[str, float] = {}  # of the shop's larger worker, by when it was read
        self.folder, shop_port, sandbox_port = folder, free_port(), free_port()
        self.sandbox_url = f"http://127.0.0.1:{sandbox_port}"
        settings = {
            "data_dir": str(folder / "shop"),
            "database_url": new_database(),
            "public_url": f"http://127.0.0.1:{shop_port}",
            "stripe_secret_key": "sk_test_bench",
            "stripe_webhook_secret": "whsec_sandbox",
            "stripe_api_base": self.sandbox_url,
            "country_header": "CF-IPCountry",
            "rates_url": f"{self.sandbox_url}/no-rates",  # so the bundled ones stay
            "proxies": "1",
            "backups_kept": "0",  # or the first would be made during a measurement
            "retention_days": "36500",  # its made-up history goes back years
        }
        self.app = create_app(Settings.model_validate(settings))
        self.key = _stock(self.app)
        self._start(
            "sandbox",
            "--port",
            str(sandbox_port),
            "--webhook-url",
            f"{settings['public_url']}/webhooks/stripe",
            settings={},
        )
        self.shop = self._serve("shop", shop_port, settings)
        self.floor = self._serve(
            "floor", free_port(), {"data_dir": str(folder), "database_url": new_database()}
        )
        self.control("switches", subscribed_events=sorted(EVENTS))

    def control(self, path: str, **body: object) -> None:
        requests.post(
            f"{self.sandbox_url}/controls/{path}", json=body, timeout=10
        ).raise_for_status()

    def _serve(self, which: str, port: int, settings: dict[str, str | None]) -> Served:
        counter = self.folder / f"{which}.statements"
        counter.write_bytes(bytes(8 * SLOTS))
        process = self._start("bench.server", which, str(port), str(counter), settings=settings)
        for _ in range(300):
            with suppress(requests.ConnectionError):
                requests.get(f"http://127.0.0.1:{port}/pricing", timeout=30).raise_for_status()
                return Served(f"http://127.0.0.1:{port}", psutil.Process(process.pid), counter)
            time.sleep(0.1)
        raise RuntimeError(f"The {which} did not start: {(self.folder / 'log').read_text()}")

    def _start(self, *command: str, settings: dict[str, str | None]) -> subprocess.Popen[bytes]:
        env = {
            name: value for name, value in os.environ.items() if not name.startswith("HOLDFIRST_")
        }
        env |= {f"HOLDFIRST_{name.upper()}": value for name, value in settings.items() if value}
        log = self.enter_context((self.folder / "log").open("a"))
        process = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", *command], cwd=ROOT, env=env, stdout=log, stderr=log
            )
        )
        self.callback(process.terminate)
        return process


def _stock(app: Flask) -> str:
    """The sample catalogue, with room for a whole run. From Bermuda, 200 countries are cheaper."""
    document = tomllib.loads((ROOT / "examples" / "shop.toml").read_text())
    document["parity"] = {"home": "BM", "max_discount": 80, "local_currencies": True}
    dates = document["products"]["wheel-taster"]["dates"]
    dates[0]["capacity"] = dates[1]["capacity"] = ROOMY
    with app.app_context():
        migrate.upgrade()
        catalogue.apply(document)
        key = api_keys.create("bench")
    disconnect(app)
    return key


def add_date(app: Flask, ref: str, capacity: int = RUSH_SEATS) -> None:
    entry = {"ref": ref, "starts": "2030-05-01 10:00", "capacity": capacity}
    with app.app_context():
        catalogue.apply(
            {
                "products": {
                    "extra": {"kind": "class", "name": "Extra", "price": 45, "dates": [entry]}
                }
            }
        )
