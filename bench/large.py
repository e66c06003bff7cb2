"""A usual shop beside one ten times its size, and a shop among slow downloads."""

import asyncio
import gzip
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from urllib.parse import urlsplit

import requests
from flask.testing import FlaskClient

from bench.load import for_seconds
from bench.scale import bring_in, get, in_turns, pages_of, signed_in
from bench.speed import Work
from bench.stage import Stage
from models.database import refresh_statistics
from rules.actors import COMMAND_LINE
from services.catalogue import catalogue, files
from tests.support.large_shop import BIG_DATE, bookings, countries, large_catalogue

# Products, regions, and seats sold on one date. Every other product is a class of 20 dates.
SIZES = ((50, 15, 200), (500, 150, 2000))
_DOOR_LIST = f"/door/{BIG_DATE}/list"
_VIEWS = (
    _DOOR_LIST,
    "/embed/prices",
    "/embed/timetable",
    "/staff/week?day=2030-02-04",
    "/staff/catalogue/regions/india/edit",
    "/staff/catalogue/products/new?kind=membership",
)
_PHONES, _PHONES_TO_AN_ORDER, _FILE_BYTES, _BYTES_A_SECOND = 100, 5, 200_000_000, 250_000


def growth(stages: Sequence[Stage]) -> dict[str, list[float]]:
    """Each figure, in a shop of each of SIZES."""
    clients = [signed_in(stage) for stage in stages]
    timed = [_fill(*each) for each in zip(stages, clients, SIZES, strict=True)]
    figures = in_turns(timed)
    for path in ("/pricing", _DOOR_LIST):
        figures[f"{path}, kB compressed"] = [_kilobytes_sent(client, path) for client in clients]
    figures["A worker that has served every region, MB"] = [
        _megabytes_after_visits(stage, regions)
        for stage, (_, regions, _) in zip(stages, SIZES, strict=True)
    ]
    return figures


def _fill(
    stage: Stage, client: FlaskClient, size: tuple[int, int, int]
) -> dict[str, Callable[[], object]]:
    """Gives the shop that size, and returns what to time in it."""
    products, regions, seats = size
    with stage.app.app_context():
        catalogue.apply(large_catalogue(products, regions, 20))
        bring_in(BIG_DATE, bookings(seats))
        refresh_statistics()  # as PostgreSQL would by itself within a minute
    urls = *pages_of(stage, client, slug="hall", ref=BIG_DATE), *_VIEWS
    poll = {"HX-Request": "true"}
    poll["If-None-Match"] = client.get(_DOOR_LIST, headers=poll).headers["ETag"]
    assert client.get(_DOOR_LIST, headers=poll).status_code == 304
    return {url: partial(get, client, url) for url in urls} | {
        "An unchanged door poll": partial(client.get, _DOOR_LIST, headers=poll)
    }


def _kilobytes_sent(client: FlaskClient, path: str) -> float:
    sent = client.get(path, headers={"Accept-Encoding": "gzip"}).data
    assert len(gzip.decompress(sent)) == len(client.get(path).data)
    return len(sent) / 1000


def _megabytes_after_visits(stage: Stage, regions: int) -> float:
    for country in countries(regions) * 3:
        headers = {"CF-IPCountry": country, "User-Agent": "Mozilla/5.0 Chrome/140.0"}
        requests.get(f"{stage.shop.url}/pricing", headers=headers, timeout=60).raise_for_status()
    return stage.shop.megabytes


def among_downloads(stage: Stage, seconds: float) -> dict[str, float]:
    with stage.app.app_context():
        pack = catalogue.product_row("numerical-pack")
        files.add(pack, "pack.zip", BytesIO(bytes(_FILE_BYTES)), COMMAND_LINE)
    urls = [_download_url(stage) for _ in range(_PHONES // _PHONES_TO_AN_ORDER)]
    checkouts = partial(for_seconds, Work(stage).checkout, 1, seconds)

    async def both() -> tuple[list[float], list[float]]:
        phones = asyncio.gather(
            *(_download(url, seconds + 2) for url in urls * _PHONES_TO_AN_ORDER)
        )
        await asyncio.sleep(1)
        return await checkouts(), await phones

    idle = statistics.median(asyncio.run(checkouts()))
    durations, rates = asyncio.run(both())
    return {
        "Checkout, idle p50, ms": 1000 * idle,
        f"Checkout among {_PHONES} downloads, p50, ms": 1000 * statistics.median(durations),
        "The slowest download, Mbit/s": min(rates) * 8 / 1e6,
    }


def _download_url(stage: Stage) -> str:
    api = partial(requests.post, headers={"Authorization": f"Bearer {stage.key}"}, timeout=30)
    code = api(f"{stage.shop.url}/api/v1/codes", json={"percent": 100}).json()["code"]
    body = {"items": [{"product": "numerical-pack"}], "email": "buyer@example.com", "code": code}
    return f"{api(f'{stage.shop.url}/api/v1/checkouts', json=body).json()['url']}/files/1"


async def _download(url: str, seconds: float) -> float:
    """Reads as a phone would, and gives the bytes a second that it got."""
    parts = urlsplit(url)
    reader, writer = await asyncio.open_connection("127.0.0.1", parts.port)
    writer.write(f"GET {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\n\r\n".encode())
    began, got = time.perf_counter(), 0
    while (so_far := time.perf_counter() - began) < seconds:
        got += len(await reader.readexactly(_BYTES_A_SECOND // 4))
        await asyncio.sleep(began + got / _BYTES_A_SECOND - time.perf_counter())
    writer.close()
    return got / so_far
