"""The shop's accounts at Stripe and at a mail server: what an owner can also set in a browser."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

STRIPE_KEY, WEBHOOK_SECRET = "stripe_secret_key", "stripe_webhook_secret"
SMTP_URL, MAIL_FROM = "smtp_url", "mail_from"
NAMES = STRIPE_KEY, WEBHOOK_SECRET, SMTP_URL, MAIL_FROM


def is_live_key(key: str) -> bool:
    return key.startswith(("sk_live_", "rk_live_"))


def is_test_key(key: str) -> bool:
    return key.startswith(("sk_test_", "rk_test_"))


@dataclass(frozen=True, repr=False)
class Accounts:
    stripe_secret_key: str | None = None
    stripe_webhook_secret: str | None = None
    smtp_url: str | None = None
    mail_from: str | None = None
    live: bool = field(default=False, kw_only=True)
    # The names of the values that the environment sets, which an owner cannot change in a browser.
    fixed: frozenset[str] = field(default=frozenset(), kw_only=True)
    # Values are stored, but were encrypted with a secret key that this machine does not have.
    unreadable: bool = field(default=False, kw_only=True)

    @classmethod
    def merged(
        cls, environment: Mapping[str, str], stored: Mapping[str, str | None], *, stored_live: bool
    ) -> Self:
        """The environment wins. A stored value is None if it cannot be read."""
        kept = dict(stored)
        key = environment.get(STRIPE_KEY) or kept.get(STRIPE_KEY)
        live = is_live_key(key) if key else stored_live
        if live != stored_live:
            kept.pop(WEBHOOK_SECRET, None)  # its endpoint is in Stripe's other mode
        values = kept | dict(environment)
        unreadable = None in values.values()
        return cls(**values, live=live, fixed=frozenset(environment), unreadable=unreadable)

    @property
    def has_stripe(self) -> bool:
        return bool(self.stripe_secret_key and self.stripe_webhook_secret)
