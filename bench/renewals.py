"""Many renewals that fall due together, while other people check out."""

import asyncio
import json
import statistics
import time
from bisect import bisect
from collections.abc import Callable
from datetime import timedelta
from itertools import count

import requests
import sqlalchemy as sa

from bench.load import Client
from bench.speed import Work
from bench.stage import Stage
from gateways import clock
from models import Membership, Order
from models.database import db, rows_changed, transaction
from services.catalogue import catalogue

_SECONDS_BETWEEN_CHECKOUTS = 1.0


def measure(stage: Stage, members: int) -> dict[str, float]:
    work = Work(stage)
    with stage.app.app_context():
        plan = {"kind": "membership", "name": "Club", "price": 30, "interval": "month"}
        catalogue.apply({"products": {"club": plan}})
    asyncio.run(_join(work, members))
    while _periods_paid(stage) < members:
        time.sleep(1)
    time.sleep(10)  # until each has had its first step
    idle = asyncio.run(_check_out_until(work, _after(10)))
    began = _make_due(stage)
    among = asyncio.run(_check_out_until(work, lambda: _periods_paid(stage) >= 2 * members))
    minutes = (time.monotonic() - began) / 60
    calls = [
        it
        for it in requests.get(f"{stage.sandbox_url}/controls/calls", timeout=60).json()
        if it["at"] > began
    ]
    times = [call["at"] for call in calls]
    return {
        f"{members:,} renewals, minutes": minutes,
        "Charges that were sent": sum(
            (it["method"], it["path"]) == ("POST", "/v1/payment_intents") for it in calls
        ),
        "Most calls to Stripe in any second, checkouts included": max(
            bisect(times, at + 1) - n for n, at in enumerate(times)
        ),
        "Checkout, idle p50, ms": 1000 * statistics.median(idle),
        "Checkout among the renewals, p50, ms": 1000 * statistics.median(among),
        "Checkout among the renewals, slowest, ms": 1000 * max(among),
    }


async def _join(work: Work, members: int) -> None:
    numbers = count()

    async def one_after_another() -> None:
        client = Client()
        while (number := next(numbers)) < members:
            body = {"items": [{"product": "club"}], "email": f"member{number}@example.com"}
            order = json.loads(await work.api(client, "checkouts", body, (201,)))
            await client.ask(order["checkout_url"], "number=4000008260000000", (303,))
        client.close()

    await asyncio.gather(*(one_after_another() for _ in range(8)))


def _after(seconds: float) -> Callable[[], bool]:
    ends = time.monotonic() + seconds
    return lambda: time.monotonic() > ends


async def _check_out_until(work: Work, is_over: Callable[[], bool]) -> list[float]:
    """Each buyer pays, so that no open page is left for the sweep to read."""
    client, durations = Client(), []
    while not is_over():
        began = time.perf_counter()
        body = {"items": [{"date": "wheel-march"}], "email": "buyer@example.com"}
        order = json.loads(await work.api(client, "checkouts", body, (201,)))
        durations.append(time.perf_counter() - began)
        await client.ask(order["checkout_url"], "number=4000008260000000", (303,))
        await asyncio.sleep(_SECONDS_BETWEEN_CHECKOUTS)
    client.close()
    return durations


def _make_due(stage: Stage) -> float:
    """As if everyone's first period had just ended."""
    now = clock.now()
    due = dict.fromkeys(("billing_anchor", "paid_until", "renews_at", "next_step_at"), now)
    period = {"period_starts_at": now - timedelta(days=30), "period_ends_at": now}
    with stage.app.app_context(), transaction():
        rows_changed(sa.update(Order).where(Order.membership_id.is_not(None)).values(period))
        rows_changed(sa.update(Membership).values(due))
    return time.monotonic()


def _periods_paid(stage: Stage) -> int:
    paid = sa.select(sa.func.count(Order.paid_at)).where(Order.membership_id.is_not(None))
    with stage.app.app_context():
        return db.session.scalars(paid).one()
