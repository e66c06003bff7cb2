"""A sample shop on loopback, with stand-ins for Stripe and for a mail server."""

import logging
import multiprocessing
import secrets
import signal
import socket
import tempfile
from contextlib import suppress
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import TYPE_CHECKING

import click
from flask import Flask

from commands.serve import Server
from commands.shop import migrated_app
from rules.catalogue_file import parse_toml
from rules.codes import random_code
from services.catalogue import catalogue
from services.staff import api_keys
from settings import Settings

if TYPE_CHECKING:
    from sandbox.state import State

_HOST = "127.0.0.1"
_EXAMPLES = Path(__file__).parent.parent / "examples"


@click.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def demo(port: int) -> None:
    """Try a sample shop. No money moves, no mail leaves, and nothing is kept."""
    # Imported here, so that no other command loads them.
    from aiosmtpd.controller import Controller
    from aiosmtpd.handlers import Mailbox

    from sandbox.server import Sandbox

    try:
        listener = socket.create_server((_HOST, port), backlog=128)
    except OSError:
        raise click.ClickException(
            f"Port {port} cannot be used. Choose another with --port."
        ) from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="holdfirst-demo-") as folder:
        url, mail_port = f"http://{_HOST}:{port}", _free_port()
        sandbox = Sandbox(webhook_url=f"{url}/webhooks/stripe", webhook_secret=secrets.token_hex())
        settings = _settings(Path(folder), url, sandbox.url, sandbox.webhook_secret, mail_port)
        app = migrated_app(settings)
        shop, go = _fork_shop(app, listener)
        mail = Controller(
            Mailbox(settings.data_dir / "mail"), _HOST, mail_port, server_hostname=_HOST
        )
        try:
            mail.start()
            sandbox.start()
            _stock(app, sandbox.state, settings)
            go.set()
            shop.join()
        except KeyboardInterrupt:
            pass
        finally:
            shop.terminate()
            shop.join()
            mail.stop(no_assert=True)


def _settings(folder: Path, url: str, stripe_url: str, secret: str, mail_port: int) -> Settings:
    return Settings.model_validate(
        {
            "data_dir": folder,
            "backups_kept": 0,
            "public_url": url,
            "stripe_secret_key": "sk_test_demo",
            "stripe_webhook_secret": secret,
            "stripe_api_base": stripe_url,
            "rates_url": f"{url}/demo/rates.xml",
            "smtp_url": f"smtp://{_HOST}:{mail_port}",
            "mail_from": "Kiln & Quiz <hello@shop.example>",
        }
    )


def _fork_shop(app: Flask, listener: socket.socket) -> tuple[BaseProcess, Event]:
    """Forking must come before any thread starts, so the child waits for the event to serve."""
    from blueprints.demo import blueprint

    app.register_blueprint(blueprint)
    server = Server(
        app, f"fd://{listener.fileno()}", 1, jobs=True, loglevel="warning", graceful_timeout=2
    )
    forking = multiprocessing.get_context("fork")
    go = forking.Event()

    def serve() -> None:
        with suppress(KeyboardInterrupt):
            go.wait()
            server.run()

    shop = forking.Process(target=serve)
    shop.start()
    return shop, go


def _stock(app: Flask, sandbox: "State", settings: Settings) -> None:
    from commands.demo_history import DOOR, OWNER, History
    from commands.demo_storefront import dress

    password = random_code(4, 4).lower()
    with app.app_context():
        for name in ("shop", "studio", "price-list", "memberships", "parity", "storefront"):
            catalogue.apply(parse_toml((_EXAMPLES / f"{name}.toml").read_bytes()))
        logging.disable(logging.WARNING)  # the history has declined cards in it, on purpose
        History(sandbox).make(password)
        logging.disable(logging.NOTSET)
        dress()
        key = api_keys.create("demo")
    for old_mail in (settings.data_dir / "mail" / "new").iterdir():
        old_mail.unlink()
    click.echo(
        f"The demo shop is at {settings.public_url}\n"
        f"Dashboard: {settings.public_url}/staff\n"
        f"Staff login: {OWNER}\nDoor login: {DOOR}\nPassword: {password}\nAPI key: {key}\n"
        "Press Ctrl+C to stop it. Nothing is kept."
    )


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        port: int = probe.getsockname()[1]
        return port
