"""Rates and latencies, of the shop and the floor in alternating rounds."""

import asyncio
import json
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count, cycle

from bench.load import Client, Operation, for_seconds
from bench.stage import Served, Stage, add_date
from rules.actors import COMMAND_LINE
from rules.countries import COUNTRIES
from rules.importing.booking_layout import BOOKINGS
from rules.importing.layout import Answers
from rules.importing.tables import Table
from services.catalogue import dates
from services.imports import imports

_COUNTRIES = cycle([*COUNTRIES, "XX"])
_AGENTS = cycle(
    [
        f"Mozilla/5.0 (Linux; Android 14; Phone {n}) AppleWebKit/537.36 "
        f"Chrome/{100 + n % 40}.0 Mobile Safari/537.36"
        for n in range(199)
    ]
    + ["Mozilla/5.0 (compatible; Googlebot/2.1)"]
)
_PASSES = 20_000
FIRST_RELEASE = "Whole purchase, 0.1.0"


@dataclass
class Result:
    """Of all of one operation's rounds."""

    durations: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    cpu: float = 0
    statements: float = 0

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    @property
    def cpu_each(self) -> float:
        return self.cpu / len(self.durations)

    def percentile(self, which: int) -> float:
        return 1000 * statistics.quantiles(self.durations, n=100, method="inclusive")[which - 1]

    def measure(self, server: Served, run: Callable[[], list[float]]) -> None:
        cpu, statements, began = server.cpu_seconds, server.statements, time.perf_counter()
        durations = run()
        self.seconds.append(time.perf_counter() - began)
        self.rates.append(len(durations) / self.seconds[-1])
        self.durations += durations
        self.cpu += server.cpu_seconds - cpu
        self.statements += server.statements - statements - server.idle_rate * self.seconds[-1]


class Work:
    """What a client does in one operation."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.shop, self.floor = stage, stage.shop.url, stage.floor.url
        self._visitors, self._barcodes = count(), count()

    async def floor_page(self, client: Client) -> None:
        await client.ask(f"{self.floor}/pricing")

    async def floor_hold(self, client: Client, date: int = 0) -> None:
        await client.ask(f"{self.floor}/hold/{date}", "", (201, 409) if date else (201,))

    async def pricing(self, client: Client, shop: str = "") -> str:
        """As a new visitor each time, which is the dearest case."""
        address = f"198.18.{(n := next(self._visitors)) // 250 % 250}.{n % 250}"
        client.headers = {
            "User-Agent": next(_AGENTS),
            "CF-IPCountry": next(_COUNTRIES),
            "X-Forwarded-For": address,
        }
        return (await client.ask(f"{shop or self.shop}/pricing")).body

    async def checkout(self, client: Client, ref: str = "wheel-march") -> None:
        body = {"items": [{"date": ref}], "email": "buyer@example.com"}
        await self.api(client, "checkouts", body, (201,) if ref == "wheel-march" else (201, 409))

    async def purchase(self, client: Client, shop: str) -> None:
        token = _hidden("csrf_token", await self.pricing(client, shop))
        await client.ask(f"{shop}/cart/add", f"csrf_token={token}&date=wheel-april", (303,))
        shown = _hidden("shown", (await client.ask(f"{shop}/cart")).body)
        step = await client.ask(
            f"{shop}/checkout", f"csrf_token={token}&shown={shown}&email=a@example.com", (303,)
        )
        step = await client.ask(step.header("Location"), "number=4000008260000000", (303,))
        step = await client.ask(step.header("Location"), None, (303,))
        while 'data-stage="paid"' not in (await client.ask(shop + step.header("Location"))).body:
            await asyncio.sleep(0.2)

    async def check_in(self, client: Client) -> None:
        answer = await self.api(
            client, "checkins", {"date": "door", "pass": f"P{next(self._barcodes)}"}, (200,)
        )
        if "admitted" not in answer:
            raise RuntimeError(answer)

    def issue_passes(self) -> None:
        add_date(self.stage.app, "door", _PASSES)
        table = Table(
            BOOKINGS, ["Name", "Barcode"], [(n, [f"Guest {n}", f"P{n}"]) for n in range(_PASSES)]
        )
        with self.stage.app.app_context():
            imports.carry_out(imports.plan(dates.get("door"), table, Answers()), COMMAND_LINE)

    async def api(self, client: Client, path: str, body: object, expect: tuple[int, ...]) -> str:
        client.headers = {"Authorization": f"Bearer {self.stage.key}"}
        return (await client.ask(f"{self.shop}/api/v1/{path}", json.dumps(body), expect)).body


def measure(stage: Stage, first_release: Served, rounds: int, seconds: float) -> dict[str, Result]:
    work = Work(stage)
    for server in (stage.shop, first_release):
        server.measure_idling()
    results: dict[str, Result] = {}

    def alternate(*contenders: tuple[str, Served, Operation, int]) -> None:
        # Unmeasured: on each connection, PostgreSQL plans a statement's first ten runs afresh.
        for _, _, operation, clients in contenders:
            _run(operation, clients, seconds)
        for _ in range(rounds):
            for name, server, operation, clients in contenders:
                run = partial(_run, operation, clients, seconds)
                results.setdefault(name, Result()).measure(server, run)

    alternate(
        ("Floor: page", stage.floor, work.floor_page, 16),
        ("Pricing page", stage.shop, work.pricing, 16),
    )
    stage.memory["after the pricing pages"] = stage.shop.megabytes
    alternate(("Pricing page, idle", stage.shop, work.pricing, 1))
    # What leaves unpaid pages behind comes last, since the sweep soon starts to read them.
    alternate(
        ("Whole purchase", stage.shop, partial(work.purchase, shop=stage.shop.url), 8),
        (FIRST_RELEASE, first_release, partial(work.purchase, shop=first_release.url), 8),
    )
    results |= _while_stripe_is_slow(work, rounds * seconds / 2)
    work.issue_passes()
    alternate(
        ("Floor: hold", stage.floor, work.floor_hold, 32),
        ("Checkout", stage.shop, work.checkout, 32),
        ("Check-in", stage.shop, work.check_in, 32),
    )
    for n in range(1, rounds + 1):
        add_date(stage.app, f"rush-{n}")
        results.setdefault("Floor: rush", Result()).measure(
            stage.floor, partial(_run, partial(work.floor_hold, date=n), 500, 0)
        )
        results.setdefault("Rush", Result()).measure(
            stage.shop, partial(_run, partial(work.checkout, ref=f"rush-{n}"), 500, 0)
        )
    time.sleep(8)  # until the workers have let go of what the rush took
    stage.memory["after everything"] = stage.shop.megabytes
    stage.memory["of that not shared"] = stage.shop.unshared_megabytes
    stage.memory["at the height of a rush"] = stage.shop.most_megabytes
    return results


def _while_stripe_is_slow(work: Work, seconds: float) -> dict[str, Result]:
    async def both() -> list[float]:
        pages, _ = await asyncio.gather(
            for_seconds(work.pricing, 1, seconds), for_seconds(work.checkout, 16, seconds)
        )
        return pages

    work.stage.control("faults", on="POST /v1/checkout/sessions$", delay=0.3, times=10**6)
    (result := Result()).measure(work.stage.shop, lambda: asyncio.run(both()))
    work.stage.control("faults/clear")
    return {"Pricing page, Stripe slow": result}


def _run(operation: Operation, clients: int, seconds: float) -> list[float]:
    return asyncio.run(for_seconds(operation, clients, seconds))


def _hidden(name: str, page: str) -> str:
    return str(re.findall(f'name="{name}" value="([^"]+)"', page)[0])
