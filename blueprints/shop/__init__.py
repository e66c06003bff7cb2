"""The pages that a buyer sees."""

from blueprints.shop import (
    account,
    cart,
    checkout,
    delivery,
    embed,
    links,
    offers,
    orders,
    passes,
    pricing,
    refusal,
    schedule,
    seats,
    waitlist,
)

AREAS = (
    pricing,
    schedule,
    waitlist,
    cart,
    checkout,
    orders,
    links,
    seats,
    passes,
    delivery,
    account,
    offers,
    embed,
    refusal,
)
