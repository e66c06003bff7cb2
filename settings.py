"""Typed settings, read from HOLDFIRST_* environment variables."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)

from rules.bucket_url import BucketUrl, parse_bucket_url
from rules.errors import NotSetUp
from rules.problems import problems_in
from rules.return_urls import THIS_MACHINE, origin_of

PREFIX = "HOLDFIRST_"
_ECB_RATES = "https://www.ecb.europa.eu/stats/eurofxref/eurofxref-daily.xml"


def _origin(url: str) -> str:
    origin = origin_of(url)
    if origin is None or urlsplit(url).path.strip("/"):
        raise ValueError("give an address with no path, such as https://shop.example")
    return origin


def _database_url(url: str) -> str:
    scheme, _, rest = url.partition("://")
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        return f"postgresql+psycopg://{rest}"
    if scheme != "sqlite":
        raise ValueError("give a postgresql:// or sqlite:/// URL")
    return url


def _bucket_url(url: SecretStr) -> SecretStr:
    parse_bucket_url(url.get_secret_value())
    return url


def _smtp_url(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("smtp", "smtp+starttls", "smtps")
        or not parts.hostname
        or parts.port == 0
    ):
        raise ValueError("give smtp://, smtp+starttls:// or smtps://, then a host")
    if not unquote(parts.netloc.rpartition("@")[0]).isascii():
        raise ValueError("a mail server can be given only plain letters, digits and signs")
    if parts.scheme == "smtp" and parts.password and parts.hostname not in THIS_MACHINE:
        raise ValueError(
            "smtp:// would send the password unencrypted; use smtp+starttls:// or smtps://"
        )
    return url


def _web_address(url: str) -> str:
    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise ValueError("give a whole address, starting with https://")
    return url


def _webhook_secret(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(
        r"(whsec_)?([A-Za-z0-9+/]{4}){3,}([A-Za-z0-9+/]{2,3}={0,2})?", secret.get_secret_value()
    ):
        raise ValueError("give whsec_ and then base64, such as `openssl rand -base64 32` prints")
    return secret


def _sender(text: str) -> str:
    if "@" not in parseaddr(text)[1]:
        raise ValueError("give an address, such as Studio <hello@shop.example>")
    return text


def _comma_separated(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Origin = Annotated[str, AfterValidator(_origin)]
Seconds = Annotated[float, Field(gt=0, le=366 * 86400)]


class ServerSettings(BaseModel):
    """Those that an owner cannot set in a browser."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, validate_default=True)

    data_dir: Path = Path("data")
    database_url: Annotated[str, AfterValidator(_database_url)] | None = Field(None, repr=False)
    public_url: Origin | None = None
    secret_key: SecretStr | None = None
    bucket_url: Annotated[SecretStr, AfterValidator(_bucket_url)] | None = None
    backups_kept: int = Field(14, ge=0)

    stripe_api_base: Origin = "https://api.stripe.com"
    stripe_checkout_origin: Origin = "https://checkout.stripe.com"
    stripe_tax: bool = False
    stripe_timeout_seconds: Seconds = 8
    stripe_retries: int = Field(2, ge=0, le=5)

    country_header: str | None = None
    geoip_file: Path | None = None
    rates_url: Annotated[str, AfterValidator(_web_address)] = _ECB_RATES
    proxies: int | None = Field(None, ge=0)
    return_origins: Annotated[list[Origin], BeforeValidator(_comma_separated)] = []
    seats_per_address: int = Field(50, gt=0)
    free_seats_per_person: int = Field(6, gt=0)
    free_seats_per_address: int = Field(20, gt=0)
    retention_days: int = Field(90, ge=30, le=36500)
    disk_reserve_mb: int = Field(200, ge=0)

    app_webhook_url: Annotated[str, AfterValidator(_web_address)] | None = Field(None, repr=False)
    app_webhook_secret: Annotated[SecretStr, AfterValidator(_webhook_secret)] | None = None

    hold_seconds: Seconds = 600
    link_hold_seconds: Seconds = 172_800
    page_grace_seconds: Seconds = 1800

    @model_validator(mode="after")
    def _app_webhook_has_a_secret(self) -> Self:
        if self.app_webhook_url and not self.app_webhook_secret:
            raise ValueError(f"{PREFIX}APP_WEBHOOK_URL needs {PREFIX}APP_WEBHOOK_SECRET")
        return self

    @classmethod
    def from_environment(cls) -> Self:
        """Nothing else reads it, so a demo or a test can never reach a real shop."""
        variables = {name.upper(): value for name, value in os.environ.items()}
        given = {name: variables.get(PREFIX + name.upper()) for name in cls.model_fields}
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            lines = [
                f"{PREFIX}{name.upper()}: {problem}" if name else problem
                for name, problem in problems_in(error)
            ]
            raise NotSetUp("\n".join(lines)) from None

    @property
    def https(self) -> bool:
        return (self.public_url or "").startswith("https:")

    @property
    def trusted_proxies(self) -> int:
        """The shop speaks no TLS, so an https address means that a proxy is in front of it."""
        return int(self.https) if self.proxies is None else self.proxies

    @property
    def is_open_to_strangers(self) -> bool:
        """Nobody else can pay if the shop, or its stand-in for Stripe, is only on this machine."""
        urls = self.public_url or "", self.stripe_api_base
        return not any(urlsplit(url).hostname in THIS_MACHINE for url in urls)

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir.resolve() / 'shop.sqlite3'}"

    def require_address(self) -> None:
        if not self.public_url:
            raise NotSetUp(
                f"Set {PREFIX}PUBLIC_URL to the shop's address, such as https://shop.example."
            )

    @property
    def bucket(self) -> BucketUrl | None:
        return parse_bucket_url(self.bucket_url.get_secret_value()) if self.bucket_url else None

    def signing_key(self) -> str:
        if self.secret_key:
            return self.secret_key.get_secret_value()
        path = self.data_dir / "secret-key"
        if not path.exists():
            # A link appears whole or not at all, so processes that start together share one key.
            with tempfile.NamedTemporaryFile("w", dir=self.data_dir) as draft:
                print(secrets.token_urlsafe(48), file=draft, flush=True)
                with suppress(FileExistsError):
                    os.link(draft.name, path)
        return path.read_text().strip()


class Settings(ServerSettings):
    """With those that an owner can also set in a browser. Read them through `accounts()`."""

    stripe_secret_key: SecretStr | None = None
    stripe_webhook_secret: SecretStr | None = None
    smtp_url: Annotated[str, AfterValidator(_smtp_url)] | None = Field(None, repr=False)
    mail_from: Annotated[str, AfterValidator(_sender)] | None = None

    @model_validator(mode="after")
    def _mail_has_a_sender(self) -> Self:
        if self.smtp_url and not self.mail_from:
            raise ValueError(f"{PREFIX}SMTP_URL needs {PREFIX}MAIL_FROM")
        return self

    def accounts(self) -> dict[str, str]:
        names = Settings.model_fields.keys() - ServerSettings.model_fields.keys()
        return {
            name: value.get_secret_value() if isinstance(value, SecretStr) else value
            for name in names
            if (value := getattr(self, name))
        }
