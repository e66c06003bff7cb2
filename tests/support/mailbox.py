"""A real SMTP server that keeps what it is sent."""

import asyncio
import re
import socket
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def text_of(message):
    return message.get_body(("plain",)).get_content()


def html_of(message):
    return message.get_body(("html",)).get_content()


def news_in(subject):
    """The subject of an order's email, without what was bought."""
    return re.sub(r": .+ (?=\(order \S+\)$)", " ", subject)


class Mailbox:
    def __init__(self, **options):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self._server = Controller(
            self, "127.0.0.1", self.port, server_hostname="mail.test", **options
        )
        self.reset()

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def reset(self):
        self.messages, self.sources, self.refusing = [], [], False
        # The answer to give for a recipient, and every recipient that was asked for.
        self.answers, self.asked_for = {}, []
        self.connections, self.seconds_each = set(), 0
        self.hangs_up_at = None  # "RCPT", or "DATA" once it has kept the message

    @property
    def subjects(self):
        return [message["Subject"] for message in self.messages]

    @property
    def news(self):
        return list(map(news_in, self.subjects))

    async def handle_RCPT(self, server, _session, envelope, address, _options):
        self.asked_for.append(address)
        envelope.rcpt_tos.append(address)
        if self.hangs_up_at == "RCPT":
            server.transport.abort()
        return self.answers.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.connections.add(session)
        await asyncio.sleep(self.seconds_each)
        if self.refusing:
            return "451 Try again later"
        self.sources.append(envelope.content)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        if self.hangs_up_at == "DATA":
            server.transport.abort()
        return "250 OK"


def link_in(message):
    return re.findall(r"http://\S+", text_of(message))[0]
