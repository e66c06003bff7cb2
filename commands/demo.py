"""A sample shop on loopback, with stand-ins for Stripe and for a mail server."""

import multiprocessing
import secrets
import signal
import socket
import tempfile
from pathlib import Path

import click
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox

from commands.serve import Server
from commands.shop import migrated_app
from models.database import disconnect
from rules.catalogue_file import parse_toml
from services import api_keys, catalogue
from settings import IsolatedSettings, Settings

_HOST = "127.0.0.1"
_CATALOGUE = Path(__file__).parent.parent / "examples" / "shop.toml"


@click.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def demo(port: int) -> None:
    """Try a sample shop. No money moves, no mail leaves, and nothing is kept."""
    # Imported here, so that no other command loads the sandbox.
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
        shop = _start_shop(settings, listener)
        mail = Controller(
            Mailbox(settings.data_dir / "mail"), _HOST, mail_port, server_hostname=_HOST
        )
        mail.start()
        sandbox.start()
        try:
            shop.join()
        except KeyboardInterrupt:
            shop.terminate()
            shop.join()
        finally:
            sandbox.stop()
            mail.stop()


def _settings(folder: Path, url: str, stripe_url: str, secret: str, mail_port: int) -> Settings:
    return IsolatedSettings.model_validate(
        {
            "data_dir": folder,
            "public_url": url,
            "stripe_secret_key": "sk_test_demo",
            "stripe_webhook_secret": secret,
            "stripe_api_base": stripe_url,
            "smtp_url": f"smtp://{_HOST}:{mail_port}",
            "mail_from": "Kiln & Quiz <hello@shop.example>",
        }
    )


def _start_shop(settings: Settings, listener: socket.socket) -> multiprocessing.process.BaseProcess:
    """Forks, so it must come before any thread is started."""
    from blueprints.demo import blueprint

    app = migrated_app(settings)
    app.register_blueprint(blueprint)
    with app.app_context():
        catalogue.apply(parse_toml(_CATALOGUE.read_bytes()))
        key = api_keys.create("demo")
    disconnect(app)
    server = Server(
        app, f"fd://{listener.fileno()}", 1, jobs=True, loglevel="warning", graceful_timeout=2
    )
    shop = multiprocessing.get_context("fork").Process(target=server.run)
    shop.start()
    click.echo(f"The demo shop is at {settings.public_url}")
    click.echo(f"API key: {key}\nPress Ctrl+C to stop it. Nothing is kept.")
    return shop


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        port: int = probe.getsockname()[1]
        return port
