"""A usual shop beside one ten times its size, and a shop among slow downloads."""

import asyncio
import gzip
import statistics
import time
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from urllib.parse import urlsplit

import requests
from flask.testing import FlaskClient

from bench.load import for_seconds
from bench.scale import bring_in, milliseconds_for, signed_in
from bench.speed import Work
from bench.stage import Stage
from models.database import refresh_statistics
from rules.actors import COMMAND_LINE
from services.catalogue import catalogue, files
from tests.support.large_shop import BIG_DATE, bookings, countries, large_catalogue

# Products, regions, and seats sold on one date. Every other product is a class of 20 dates.
SIZES = ((50, 15, 200), (500, 150, 2000))
_PAGES = (
    "/pricing",
    "/products/wheel-taster",
    "/schedule",
    "/staff/catalogue",
    f"/door/{BIG_DATE}/list",
)
_PHONES, _PHONES_TO_AN_ORDER, _FILE_BYTES, _BYTES_A_SECOND = 100, 5, 200_000_000, 250_000


def growth(stage: Stage) -> dict[str, list[float]]:
    client = signed_in(stage)
    figures: dict[str, list[float]] = {}
    for products, regions, seats in SIZES:
        with stage.app.app_context():
            catalogue.apply(large_catalogue(products, regions, 20))
            bring_in(BIG_DATE, bookings(seats))
            refresh_statistics()  # as PostgreSQL would by itself within a minute
        for name, value in (*_pages(client), *_door_poll(client)):
            figures.setdefault(name, []).append(value)
        for country in countries(regions) * 3:
            headers = {"CF-IPCountry": country, "User-Agent": "Mozilla/5.0 Chrome/140.0"}
            requests.get(
                f"{stage.shop.url}/pricing", headers=headers, timeout=60
            ).raise_for_status()
        figures.setdefault("A worker that has served every region, MB", []).append(
            stage.shop.megabytes
        )
    return figures


def _pages(client: FlaskClient) -> Iterator[tuple[str, float]]:
    for path in _PAGES:
        yield f"{path}, ms", milliseconds_for(partial(client.get, path))
        yield f"{path}, kB", len(page := client.get(path).data) / 1000
        if path.startswith(("/pricing", "/door")):
            sent = client.get(path, headers={"Accept-Encoding": "gzip"}).data
            assert len(gzip.decompress(sent)) == len(page)
            yield f"{path}, kB compressed", len(sent) / 1000


def _door_poll(client: FlaskClient) -> Iterator[tuple[str, float]]:
    path, poll = f"/door/{BIG_DATE}/list", {"HX-Request": "true"}
    poll["If-None-Match"] = client.get(path, headers=poll).headers["ETag"]
    assert client.get(path, headers=poll).status_code == 304
    yield "An unchanged door poll, ms", milliseconds_for(partial(client.get, path, headers=poll))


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
