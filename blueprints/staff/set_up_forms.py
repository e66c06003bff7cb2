"""The forms of set-up."""

import re
from collections.abc import Mapping
from email.headerregistry import Address
from typing import Any
from urllib.parse import quote
from zoneinfo import available_timezones

from babel.numbers import get_territory_currencies
from flask import current_app, request
from wtforms import widgets

from blueprints import fields, forms
from blueprints.staff.access import check_password, me
from gateways import sealing
from rules.countries import COUNTRIES
from rules.errors import invalid
from rules.money import CURRENCIES
from rules.return_urls import THIS_MACHINE

_PORTS_ENCRYPTED_FROM_THE_START = (465, 2465)
_USUAL_PORT, _USUAL_PORT_ON_THIS_MACHINE = 587, 25
_LONGEST_SECRET = 500
_AROUND_A_PASTED_KEY = re.compile(r"[\s\"'`“”\u200b\ufeff]")


class Secret(fields.TypedField):
    """A field whose value is never shown again.

    If the form is refused, the page keeps the value encrypted, so that it need not be retyped.
    """

    attributes: Mapping[str, str] = {
        "autocomplete": "off",
        "autocapitalize": "none",
        "spellcheck": "false",
    }
    blank: Any = ""

    def process_formdata(self, valuelist: list[Any]) -> None:
        carried = sealing.unseal(request.form.get(f"{self.name}-carried", ""), *self._sealing())
        typed = "".join(valuelist[:1]).strip()
        if len(typed) > _LONGEST_SECRET:
            raise ValueError(f"Use at most {_LONGEST_SECRET} characters.")
        super().process_formdata([typed or carried or ""])

    def carried(self) -> str:
        return sealing.seal(self.data, *self._sealing()) if self.data else ""

    def _sealing(self) -> tuple[str, str]:
        return current_app.config["SECRET_KEY"], f"{self.name} typed by {me().link_key}"

    def _value(self) -> str:
        return ""


class StripeKey(Secret):
    def read(self, text: str) -> str:
        key = _AROUND_A_PASTED_KEY.sub("", text)
        if key.startswith("pk_"):
            raise ValueError(
                "This is the publishable key. The shop needs a restricted or secret one."
            )
        if not re.fullmatch(r"[rs]k_(test|live)_\w+", key, re.ASCII):
            raise ValueError("Copy the whole key from Stripe. It begins with rk_ or sk_.")
        return key


class SigningSecret(Secret):
    def read(self, text: str) -> str:
        secret = _AROUND_A_PASTED_KEY.sub("", text)
        if not re.fullmatch(r"whsec_[\w+/=]+", secret, re.ASCII):
            raise ValueError("Copy the whole signing secret from Stripe. It begins with whsec_.")
        return secret


class MailSecret(Secret):
    def read(self, text: str) -> str:
        if not (text.isascii() and text.isprintable()):
            raise ValueError("A mail server can be given only plain letters, digits and signs.")
        return text


class HostName(fields.TypedField):
    attributes = Secret.attributes

    def read(self, text: str) -> str:
        if not re.fullmatch(r"([a-z0-9-]{1,63}\.){0,9}[a-z0-9-]{1,63}", name := text.lower()):
            raise ValueError("Give only the server's name, such as smtp.example.com.")
        return name


class NewShopForm(forms.Form):
    name = fields.Text("The shop’s name", required=True)
    country = fields.Choice("Country", choices={"": "Choose one", **COUNTRIES})
    currency = fields.Choice(
        "Currency", choices={"": "That country’s own", **fields.as_choices(CURRENCIES)}, default=""
    )
    timezone = fields.Choice(
        "Time zone", choices=lambda: {"": "Choose one", **fields.as_choices(available_timezones())}
    )

    def entry(self) -> dict[str, str]:
        for field in (self.country, self.timezone):
            if not field.data:
                raise invalid(field.name, "Choose one of these.")
        own = [each for each in get_territory_currencies(self.country.data) if each in CURRENCIES]
        if not (self.currency.data or len(own) == 1):
            raise invalid("currency", "Choose the currency of your prices.")
        return {field.name: field.data for field in self} | {
            "currency": self.currency.data or own[0]
        }


class SecretsForm(forms.ProofForm):
    def is_proved(self) -> bool:
        """Whether the form was sent, is valid, and has this owner's password."""
        return bool(self.validate_on_submit() and check_password(me().email, self.proof))


class StripeForm(SecretsForm):
    key = StripeKey("The key", required=True)
    signing_secret = SigningSecret("The endpoint’s signing secret")


class MailForm(SecretsForm):
    host = HostName("SMTP server", required=True)
    port = fields.Whole("Port", between=(1, 65535))
    user = MailSecret("User name")
    password = MailSecret("Its password", widget=widgets.PasswordInput())
    sender = fields.Email("Send from", required=True)
    sender_name = fields.Text("Under the name")

    def smtp_url(self) -> str:
        """Only mail to this very machine goes unencrypted."""
        if bool(self.user.data) != bool(self.password.data):
            lacking = self.password if self.user.data else self.user
            raise invalid(lacking.name, "Give both the user name and its password, or neither.")
        is_local = self.host.data in THIS_MACHINE
        port = self.port.data or (_USUAL_PORT_ON_THIS_MACHINE if is_local else _USUAL_PORT)
        scheme = "smtp" if is_local else "smtp+starttls"
        if port in _PORTS_ENCRYPTED_FROM_THE_START:
            scheme = "smtps"
        user, password = (quote(field.data, safe="") for field in (self.user, self.password))
        return f"{scheme}://{f'{user}:{password}@' if user else ''}{self.host.data}:{port}"

    def from_header(self) -> str:
        return str(Address(self.sender_name.data, addr_spec=self.sender.data))
