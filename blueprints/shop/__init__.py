"""The pages that a buyer sees."""

from blueprints.shop import (
    account,
    cart,
    checkout,
    country,
    delivery,
    embed,
    gift_cards,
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
    country,
    orders,
    links,
    seats,
    passes,
    gift_cards,
    delivery,
    account,
    offers,
    embed,
    refusal,
)
