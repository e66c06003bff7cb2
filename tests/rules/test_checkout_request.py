from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules.checkout_request import bucket_of, idempotency_key, session_body, session_expiry
from rules.countries import COUNTRIES
from rules.return_urls import safe_return_url

TERMS = {
    "shop": "shop",
    "order": "ORDER",
    "region": "india",
    "email": "a@example.com",
    "currency": "INR",
    "lines": [{"name": "Pack", "amount": 63000, "quantity": 1}],
    "method": "card",
    "card_countries": ["IN"],
    "has_seats": False,
    "stripe_tax": True,
    "success_url": "https://shop.example/thanks",
    "cancel_url": "https://shop.example/pricing",
    "card_check_url": "https://shop.example/checkout/card-check",
}
TEN = datetime(2030, 1, 15, 10, tzinfo=UTC)


def request_at(moment):
    body = session_body(7, TERMS, bucket_of(moment))
    return body, idempotency_key(7, bucket_of(moment), body)


def leaves(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield from leaves(value[key]) if isinstance(value[key], dict | list) else [(value, key)]


def test_two_bodies_built_in_the_same_hour_are_equal_and_so_are_their_keys():
    assert request_at(TEN) == request_at(TEN + timedelta(minutes=59, seconds=59))
    assert request_at(TEN)[1] != request_at(TEN + timedelta(hours=1))[1]


def test_editing_any_one_field_changes_the_key():
    body, key = request_at(TEN)
    for holder, name in list(leaves(body)):
        was, holder[name] = holder[name], "edited"
        assert idempotency_key(7, bucket_of(TEN), body) != key, name
        holder[name] = was


@given(st.integers(0, 10**6))
def test_a_page_expires_within_stripes_window_whenever_it_is_made(seconds):
    now = TEN + timedelta(seconds=seconds)
    assert timedelta(hours=22) < session_expiry(bucket_of(now)) - now <= timedelta(hours=23)


@pytest.mark.parametrize(
    ("url", "used"),
    [
        ("/pricing?a=1", "https://shop.example/pricing?a=1"),
        ("https://APP.example:443/é", "https://APP.example:443/%C3%A9"),
        ("https://app.example/{CHECKOUT_SESSION_ID}", "https://app.example/{CHECKOUT_SESSION_ID}"),
        *[
            (url, "https://shop.example/account")
            for url in (
                "//evil.example",
                "/\\evil.example",
                "http://app.example/",
                "https://app.example:8443/",
                "https://app.example.evil.example/",
                "https://app.example@evil.example/",
                "https://evil.example\\@app.example/",
                "https://app.example/\r\nSet-Cookie: a=b",
                "https://[app.example/",
                "javascript:alert(1)",
            )
        ],
    ],
)
def test_a_buyer_is_sent_only_to_allowed_origins(url, used):
    assert safe_return_url(url, "https://shop.example", ["https://app.example"]) == used


def test_the_address_and_the_tax_are_sent_only_when_there_are_any():
    body = session_body(7, TERMS, 0)
    assert (body["customer_email"], body["automatic_tax"]) == ("a@example.com", {"enabled": True})
    assert body["line_items"][0]["price_data"]["tax_behavior"] == "inclusive"
    plain = session_body(7, TERMS | {"email": "", "stripe_tax": False}, 0)
    assert not plain.keys() & {"customer_email", "automatic_tax"}


@pytest.mark.parametrize(
    ("region", "countries", "named"),
    [
        ("india", ["IN"], "India"),
        ("asia", ["NP", "IN", "PH"], "Nepal, India or the Philippines"),
        ("asia", ["NP", "IN", "LK", "BD"], "Nepal or another country with these prices"),
        ("parity:NG", ["NG", *COUNTRIES], "Nigeria or anywhere our prices are as low"),
        ("standard", list(COUNTRIES), "a country where our prices are no higher"),
    ],
)
def test_the_payment_page_names_at_most_three_countries(region, countries, named):
    body = session_body(7, TERMS | {"region": region, "card_countries": countries}, 0)
    assert f"issued in {named}." in body["custom_text"]["submit"]["message"]
