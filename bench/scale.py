"""How time and memory grow with the shop's history, and with a file's rows."""

import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from flask.testing import FlaskClient

from bench.history import US_CARD, Template, add_copies, call_api, real_order
from bench.stage import ROOT, Stage, add_date
from gateways import clock
from gateways.sheet_reader import read_sheets
from models.access import Role
from rules.actors import COMMAND_LINE
from rules.catalogue_file import parse_toml
from rules.importing.booking_layout import BOOKINGS
from rules.importing.layout import Answers
from rules.importing.tables import find_table
from services import worker
from services.books import months
from services.catalogue import catalogue, dates
from services.imports import imports
from services.staff import sign_in, team
from tests.support.large_shop import bookings

_VIEWS = (
    "/products/wheel-taster",
    "/door/wheel-march/list",
    "/staff/dates/wheel-march/roster",
    "/staff/news/numerical-pack",
    "/staff/holds?view=late",
    "/staff/orders?view=paid",
    # Searches that match nothing, one row and every row.
    *(
        f"/staff/{name}?q={word}"
        for name in ("orders", "customers", "members", "gift-cards")
        for word in ("nobody", "no9004buyer", "example.com")
    ),
    "/staff/refusals?q=example.com",
    "/staff/activity?view=all&q=nobody",
    "/staff/activity?view=all&q=placed",
)
_LEFT_OUT = ("/staff/doctor",)  # it calls Stripe and the mail server
_ORDERS_A_DAY = 100
_REPEATS = 9


def measure(stages: Sequence[Stage], sizes: Sequence[int]) -> dict[str, list[float]]:
    """Each figure, in a shop of each size."""
    clients = [signed_in(stage) for stage in stages]
    timed = [_fill(*each) for each in zip(stages, clients, sizes, strict=True)]
    figures = in_turns(timed)
    exports = [_export(client) for client in clients]
    figures |= {name: [each[name] for each in exports] for name in exports[0]}
    imported = [_import(stage, size // 2) for stage, size in zip(stages, sizes, strict=True)]
    return figures | {"Import (half as many rows as orders), s": imported}


def _fill(stage: Stage, client: FlaskClient, size: int) -> dict[str, Callable[[], object]]:
    """Gives the shop that many orders, and returns what to time in it."""
    templates = _ten_orders(stage)
    add_copies(stage, templates, range(size), _at_a_steady_rate)
    with stage.app.app_context():
        months.keep_up()  # or the worker would close them all while the pages are timed
    pages = _pages(stage, client, templates)
    return {
        **{name: partial(get, client, url) for name, url in pages.items()},
        "Sweep": partial(_sweep, stage),
        "Checkout": partial(_check_out, stage, client),
    }


def in_turns(shops: Sequence[Mapping[str, Callable[[], object]]]) -> dict[str, list[float]]:
    """The best time of each action in each shop. The shops take turns, to share the same noise."""
    figures = {}
    for name in shops[0]:
        turns = [[seconds_for(shop[name]) for shop in shops] for _ in range(_REPEATS)]
        figures[f"{name}, ms"] = [1000 * min(times) for times in zip(*turns, strict=True)]
    return figures


def seconds_for(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def signed_in(stage: Stage) -> FlaskClient:
    client = stage.app.test_client()
    with stage.app.app_context(), client.session_transaction() as session:
        owner = team.add("owner@shop.example", Role.OWNER, COMMAND_LINE)
        session["_user_id"] = sign_in.start(owner).secret
    return client


def get(client: FlaskClient, path: str) -> None:
    if (status := client.get(path).status_code) != 200:
        raise RuntimeError(f"{path} answered {status}")


def _check_out(stage: Stage, client: FlaskClient) -> None:
    body = {"items": [{"date": "wheel-april"}], "email": "buyer@example.com"}
    headers = {"Authorization": f"Bearer {stage.key}"}
    if (status := client.post("/api/v1/checkouts", json=body, headers=headers).status_code) != 201:
        raise RuntimeError(f"A checkout answered {status}")


def _sweep(stage: Stage) -> None:
    with stage.app.app_context():
        for task in worker.TASKS:
            task()


def _ten_orders(stage: Stage) -> list[Template]:
    """Five seats, a refusal, a download with a code, a pack, a gift card and a membership."""
    with stage.app.app_context():
        for name in ("studio", "price-list", "memberships"):
            catalogue.apply(parse_toml((ROOT / "examples" / f"{name}.toml").read_bytes()))
    seat, code = {"date": "interview-march"}, call_api(stage, "codes", {"percent": 10})["code"]
    return [
        real_order(stage, seat, US_CARD),
        real_order(stage, {"product": "numerical-pack"}, code=code),
        *(real_order(stage, {"product": slug}) for slug in ("three-pack", "gift", "club")),
        *[real_order(stage, seat)] * 5,
    ]


def _pages(stage: Stage, client: FlaskClient, templates: list[Template]) -> dict[str, str]:
    """Each page whose URL has no id in it, and one of each main kind that has."""
    rows = [{table.name: row for table, row in each.items()} for each in templates]
    _, _, pack, gift, member, seat, *_ = rows
    with stage.app.app_context():
        last_month = months.before(months.current()).name
    return {
        **{url: url for url in (*pages_of(stage, client), *_VIEWS)},
        "A buyer's order": f"/orders/{seat['orders']['token']}",
        "An order": f"/staff/orders/{seat['orders']['public_id']}",
        "A customer": f"/staff/customers/{seat['customers']['id']}",
        "A pack's credits": f"/staff/credits/{pack['balances']['id']}",
        "A gift card": f"/staff/gift-cards/{gift['balances']['id']}",
        "A member": f"/staff/members/{member['memberships']['public_id']}",
        "Teachers": client.get("/staff/dates/teachers").location,
        "Last month": f"/staff/books/{last_month}",
    }


def pages_of(stage: Stage, client: FlaskClient, **values: str) -> list[str]:
    """The URL of each page that needs no more than these values."""
    urls = stage.app.url_map.bind("")
    found = (
        urls.build(route.endpoint, {name: values[name] for name in route.arguments}, "GET")
        for route in stage.app.url_map.iter_rules()
        if "GET" in (route.methods or ()) and route.arguments <= values.keys()
    )
    return [url for url in dict.fromkeys(found) if url not in _LEFT_OUT and _is_a_page(client, url)]


def _is_a_page(client: FlaskClient, url: str) -> bool:
    answer = client.get(url, buffered=True)
    return (answer.status_code, answer.mimetype) == (200, "text/html")


def _at_a_steady_rate(number: int) -> datetime:
    return clock.now() - timedelta(days=number / _ORDERS_A_DAY)


def _export(client: FlaskClient) -> dict[str, float]:
    def download() -> None:
        for _ in client.get("/staff/orders?format=csv&view=cancelled").response:
            pass

    seconds = seconds_for(download)
    tracemalloc.start()
    download()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return {"Export (a tenth of the orders), s": seconds, "Export's peak memory, MB": peak}


def _import(stage: Stage, rows: int) -> float:
    add_date(stage.app, ref := f"import-{rows}", rows)
    content = bookings(rows)
    with stage.app.app_context():
        return seconds_for(lambda: bring_in(ref, content))


def bring_in(ref: str, content: bytes) -> None:
    table = find_table(read_sheets(content), BOOKINGS)
    imports.carry_out(imports.plan(dates.get(ref), table, Answers()), COMMAND_LINE)
