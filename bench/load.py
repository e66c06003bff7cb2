"""A small HTTP client and load loop.

It shares the cores with the servers, so it does very little.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Answer:
    status: int
    head: str
    body: str

    def header(self, name: str) -> str:
        found = re.search(rf"^{name}: (.*?)\r", self.head, re.IGNORECASE | re.MULTILINE)
        return found[1] if found else ""


class Client:
    """One visitor, with kept-alive connections and the shop's one cookie."""

    def __init__(self) -> None:
        self.headers: dict[str, str] = {}
        self._open: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter]] = {}

    async def ask(
        self, url: str, body: str | None = None, expect: tuple[int, ...] = (200,), **more: str
    ) -> Answer:
        parts = urlsplit(url)
        port, content = parts.port or 80, (body or "").encode()
        if port not in self._open or self._open[port][0].at_eof():
            self._open[port] = await asyncio.open_connection("127.0.0.1", port)
        reader, writer = self._open[port]
        headers: Mapping[str, object] = {
            "Host": parts.netloc,
            "Content-Length": len(content),
            "Content-Type": "application/x-www-form-urlencoded",
            **self.headers,
            **more,
        }
        lines = [
            f"{'GET' if body is None else 'POST'} {parts.path}?{parts.query} HTTP/1.1",
            *(f"{name}: {value}" for name, value in headers.items()),
        ]
        writer.write("\r\n".join([*lines, "", ""]).encode() + content)
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        answer = Answer(int(head[9:12]), head, "")
        answer.body = (await reader.readexactly(int(answer.header("Content-Length")))).decode()
        if cookie := answer.header("Set-Cookie"):
            self.headers["Cookie"] = cookie.partition(";")[0]
        if answer.header("Connection") == "close":
            self._open.pop(port)[1].close()
        if answer.status not in expect:
            raise RuntimeError(f"{parts.path} answered {answer.status}: {answer.body[:300]}")
        return answer

    def close(self) -> None:
        for _, writer in self._open.values():
            writer.close()


Operation = Callable[[Client], Awaitable[object]]


async def for_seconds(operation: Operation, clients: int, seconds: float) -> list[float]:
    """Each client repeats it until the time is up, and does it at least once.

    Gives the durations.
    """
    durations: list[float] = []
    deadline = time.perf_counter() + seconds

    async def repeat() -> None:
        client = Client()
        while True:
            began = time.perf_counter()
            await operation(client)
            durations.append(time.perf_counter() - began)
            if time.perf_counter() >= deadline:
                return client.close()

    await asyncio.gather(*(repeat() for _ in range(clients)))
    return durations
