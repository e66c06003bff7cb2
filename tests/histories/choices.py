"""The small shop that histories run on, and what each move may choose from."""

from hypothesis import strategies as st

from rules.items import Item
from sandbox.methods import number_for
from services.orders.quotes import Cart
from tests.support import stripe_side as side
from tests.support.world import sample

CATALOGUE = {
    "shop": sample()["shop"] | {"cancel_hours": 1, "cancel_gives": "credit", "tax_rate": 20},
    "parity": {"home": "GB", "max_discount": 60, "local_currencies": True},
    "products": {
        "small": {
            "kind": "class",
            "name": "Small class",
            "price": "20.00",
            "regional": True,
            "variants": {"child": {"name": "Child", "price": 10, "limit": 1}},
            "add_ons": {"glaze": {"name": "Glaze", "price": 5}},
            "dates": [
                {"ref": "a", "starts": "2030-06-01 10:00", "capacity": 2},
                {"ref": "b", "starts": "2030-06-08 10:00", "capacity": 3},
            ],
        },
        "course": {
            "kind": "course",
            "name": "Course",
            "tax_rate": 0,
            "price": 40,
            "dates": [
                {"ref": "c", "starts": "2030-06-02 10:00", "capacity": 3},
                {"ref": "d", "starts": "2030-06-09 10:00", "capacity": 3},
            ],
        },
        "two-pack": {
            "kind": "pack",
            "name": "Two",
            "price": 30,
            "credits": 2,
            "valid_days": 90,
            "classes": ["small"],
        },
        "app": {
            "kind": "digital",
            "name": "App",
            "tax_rate": "5.5",
            "tax_code": "txcd_10302000",
            "price": 25,
            "licence": {"activations": 1},
            "variants": {"team": {"name": "Team", "price": 60, "activations": 2, "limit": 2}},
        },
        "both": {"kind": "bundle", "name": "Both", "price": 44, "contains": ["app", "two-pack"]},
        "gift": {"kind": "gift_card", "name": "Gift card", "price": 30},
    },
}
GIFT = Item("gift", names=("Bo",), answers=({"email": "bo@example.com"},))
CARTS = [
    [Item(date="a", seats=2)],
    [Item(date="a")],
    [Item(date="b", seats=2), Item(date="a")],
    [Item(product="numerical-pack")],
    [Item(product="two-pack")],
    [Item(date="c"), Item(date="b")],
    [Item(date="b", variant="child", add_ons=("glaze",)), Item(date="b", add_ons=("glaze",))],
    [Item(product="both")],
    [Item(product="app", variant="team")],
    [GIFT],
    [Item(date="b"), Item(product="verbal-pack")],
]
WAYS_TO_PAY = [side.INDIA, side.INDIA, side.US, side.DECLINED, side.NO_COUNTRY]
WAYS_TO_PAY += [number_for("BR"), side.REFUND_FAILS, "sepa_debit", "multibanco"]
CALLS = [side.CREATE, side.READ, side.EXPIRE, side.CAPTURE, side.CANCEL, side.REFUND, "/v1/"]
FAULTS = [{"status": 409}, {"status": 429}, {"status": 500}, {"lose": True}]

carts = st.builds(
    Cart,
    items=st.sampled_from(CARTS),
    country=st.sampled_from(["IN", "IN", "GB", "DE", "NG", "BR"]),
    code=st.sampled_from([None, None, None, "TENTH", "FREE", "CREDIT", "LAUNCH"]),
    gift_card=st.sampled_from([None, None, None, "NEWEST"]),
)
methods = st.sampled_from(["card", "card", "upi"])
picks = st.integers(0, 3)
ways = st.sampled_from(WAYS_TO_PAY)
mischief = st.none() | st.tuples(
    st.sampled_from(["crash", "webhooks", "sweep", "lapse", "pay"]), st.integers(0, 6)
)
afterwards = st.sampled_from(["webhook", "return", "leave"])
disputes = st.fixed_dictionaries(
    {
        "status": st.sampled_from([None, None, "lost", "won", "needs_response"]),
        "another": st.booleans(),
        "amount": st.sampled_from([None, 500, 2000]),
        "case_type": st.sampled_from([*["chargeback"] * 3, "inquiry", "block", "resolution"]),
    }
)


def faults_on(calls):
    return st.builds(
        lambda how, **where: where | how,
        how=st.sampled_from(FAULTS),
        on=st.sampled_from(calls),
        when=st.sampled_from(["before", "after"]),
        times=st.integers(1, 4),
    )


# Single moves seldom line up into these, though they are what settling is for.
awkward_payments = {
    "items": st.sampled_from(CARTS),
    "method": methods,
    "way": st.sampled_from([side.INDIA, side.US, side.NO_COUNTRY]),
    "timing": st.sampled_from(["in time", "late", "after a rival"]),
    "fault": st.none() | faults_on([side.READ, side.CAPTURE, side.CANCEL, side.REFUND]),
    "then": afterwards,
    "trouble": mischief,
}

# Visitors who may say that their card is from elsewhere, and the cards that they then use.
travellers = {
    "items": st.sampled_from(CARTS[:4] + CARTS[-1:]),
    "placed_and_named": st.sampled_from(
        [("US", "GB"), ("NG", None), ("BR", None), ("US", "NG"), ("NG", "BR"), ("GB", "NG")]
    ),
    "cards": st.lists(st.sampled_from(["US", "NG", "BR", "IN", "GB"]), min_size=2, max_size=2),
    "is_link": st.booleans(),
    "meanwhile": st.sampled_from([None, None, {"local_currencies": False}, {"enabled": False}]),
    "trouble": mischief,
}

# Nor into these, where one sale's money goes back in several ways.
steps_back = st.lists(
    st.tuples(
        st.sampled_from(
            [
                *["buyer cancels", "credit", "refund", "staff look", "credit is spent"],
                *["refund at Stripe", "dispute lost", "dispute won"],
            ]
        ),
        st.sampled_from([500, 2000]),
        st.booleans(),
    ),
    min_size=2,
    max_size=5,
)
piecemeal_returns = {"items": st.sampled_from(CARTS), "steps": steps_back, "trouble": mischief}

# Nor into these, where a gift card pays and then something befalls it or what it paid for.
gift_card_lives = {
    "items": st.sampled_from(CARTS),
    "is_paid": st.sampled_from([True, True, False]),
    "steps": st.lists(
        st.tuples(
            st.sampled_from(["card", "order"]),
            st.sampled_from(
                [
                    *["buyer cancels", "credit", "refund", "refund", "staff look"],
                    *["refund at Stripe", "dispute lost", "dispute won"],
                    *["spent again", "adjusted", "voided"],
                ]
            ),
            st.sampled_from([500, 2000]),
        ),
        min_size=2,
        max_size=5,
    ),
    "trouble": mischief,
}
