"""`python -m sandbox`: run the sandbox by itself."""

import threading

import click

from sandbox.server import Sandbox


@click.command()
@click.option("--port", default=12111, show_default=True)
@click.option("--webhook-url", help="Where to send events.")
@click.option("--webhook-secret", default="whsec_sandbox", show_default=True)
def main(port: int, webhook_url: str | None, webhook_secret: str) -> None:
    """A stand-in for Stripe, on loopback. It takes any key that starts with sk_test_."""
    sandbox = Sandbox(port=port, webhook_url=webhook_url, webhook_secret=webhook_secret)
    sandbox.start()
    click.echo(f"The sandbox is at {sandbox.url}")
    threading.Event().wait()


main()
