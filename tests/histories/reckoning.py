"""The end of a history: let the shop finish its work, then check its books against Stripe's."""

from collections import Counter
from dataclasses import dataclass, field

from sandbox import disputes
from tests.support import books
from tests.support.mailbox import news_in
from tests.support.world import DAY, HOUR, MINUTE

# Nothing but an event tells the shop what someone did to a finished sale at Stripe.
_ONLY_BY_EVENT = ("refund.", "charge.refunded", "charge.dispute.")
# Of the histories' catalogue, worked out by hand. India's fixed price is under Nigeria's too.
_FACTORS = {"IN": 0.35, "NG": 0.4, "BR": 0.5, "GB": 1, "standard": 1, "US": 1.1, None: 2}
_UNFINISHED = """
    SELECT 1 FROM orders WHERE next_check_at IS NOT NULL
    UNION SELECT 1 FROM attempts WHERE next_check_at IS NOT NULL
    UNION SELECT 1 FROM jobs WHERE state <> 'done'
"""


@dataclass
class Record:
    """What a history did that bears on how it may end."""

    # Orders paid with a good card while they were held.
    paid_in_time: set = field(default_factory=set)
    crashes: int = 0
    # Anything that may bring such a payment to nothing.
    faults: int = 0
    # Sales whose email to the owner waited three days for the worker, and so is not sent.
    old_news: set = field(default_factory=set)
    # Confirmations that staff asked for again, by order.
    resent: Counter = field(default_factory=Counter)


def go_quiet(world):
    courier = world.stripe.courier
    for seconds in (MINUTE, 3 * HOUR, *[3 * DAY] * 6):
        world.wait(seconds)
        last_words = {
            event["data"]["object"]["id"]: event
            for event in courier.events
            if event["type"].startswith(_ONLY_BY_EVENT)
        }
        for event in last_words.values():
            courier.deliver(event)
        # A refund that has only just been made can still fail, and that event must be heard too.
        account = world.stripe.account
        is_settling = any(each["created"] >= account.now() for each in account.all("refund"))
        if not (is_settling or world.sql(_UNFINISHED)):
            return
    waiting = world.sql("SELECT kind, error FROM jobs WHERE state <> 'done'")
    raise AssertionError(f"the shop never went quiet: {waiting}")


def end_the_disputes(world):
    """The shop wins those still open, so what they held up must now go out."""
    undecided = [
        each for each in world.stripe.account.all("dispute") if each["status"] == "needs_response"
    ]
    for dispute in undecided:
        disputes.move(world.stripe.account, dispute, "won")
    if undecided:
        go_quiet(world)


def clear_the_list(world, staff, generously):
    """A refund that is sent again can fail again, so the second time it is repaid by hand."""
    for by_hand in (False, True, True):
        assert world.audit(stripe=True) == []
        if not world.concerns():
            return
        staff.see_to_the_list(generously=generously, by_hand=by_hand)
        go_quiet(world)
    assert world.concerns() == []


def check_the_books(world, record, staff):
    assert world.audit(stripe=True) == []
    states = dict(world.sql("SELECT public_id, state FROM orders"))
    assert set(states.values()) <= {"paid", "refunded", "cancelled"}
    if not record.faults:
        never_paid = world.sql("SELECT public_id FROM orders WHERE paid_at IS NULL")
        assert record.paid_in_time.isdisjoint(order for (order,) in never_paid)
    _check_takings(world, staff)
    _check_cards(world)
    _check_mail(world, record, states)
    check_tax(world)
    books.check_every_month(world)


def check_tax(world):
    """What the ledger has left of a line is what it has not had back, with tax at its rate."""
    for unreturned, rate, left, tax, entries, is_settled in world.sql("""
        SELECT lines.amount - refunded - goodwill, tax_rate, sum(ledger_lines.amount),
            sum(ledger_lines.tax), count(*), NOT EXISTS (
                SELECT 1 FROM refunds JOIN payments ON payments.id = payment_id
                WHERE order_id = lines.order_id AND refunds.state = 'waived')
        FROM lines JOIN ledger_lines ON line_id = lines.id GROUP BY lines.id
    """):
        assert left == unreturned or not is_settled
        percent = float(rate or 0)
        assert abs(float(tax) - float(left) * percent / (100 + percent)) <= entries + 1


def _check_cards(world):
    """Judged by Stripe's record of the card, and never by the order's own list of countries."""
    account = world.stripe.account
    for region, country, intent, reason in world.sql(
        "SELECT region, country, intent_id, returned_for FROM payments "
        "JOIN orders ON orders.id = order_id WHERE intent_id IS NOT NULL AND method = 'card' AND "
        "(region LIKE 'parity:%' OR (region = 'standard' AND country = 'US')) AND NOT EXISTS "
        "(SELECT 1 FROM lines JOIN products ON products.id = product_id "
        "WHERE order_id = orders.id AND NOT regional)"
    ):
        charge = account.objects[account.objects[intent]["latest_charge"]]
        card = charge["payment_method_details"]["card"]["country"]
        paid = _FACTORS[region.removeprefix("parity:")]
        if reason in (None, "card_country"):
            assert (_FACTORS[card] <= paid) == (reason is None), (region, country, card)


def _check_takings(world, staff):
    """For each order, the shop has the price of what is still valid and of what became credit.

    It has less or more only by what staff chose to let go or to keep. The money is counted from
    Stripe's books and staff's own notes, and never from the shop's record of what went back.
    """
    has, worth = _at_stripe(world), _worth_of_orders(world)
    has.update(staff.cash_taken)
    has.update(_from_gift_cards(world))
    has.subtract(staff.handed_back)
    entered = dict(
        world.sql(
            "SELECT public_id, sum(amount) FROM ledger JOIN orders ON orders.id = order_id "
            "GROUP BY public_id"
        )
    )
    for order in {*has, *worth, *entered}:
        assert entered.get(order, 0) == has[order], order
        # A bank can take back money that has been refunded already.
        least, most = worth[order] - staff.let_go[order], worth[order] + staff.waived[order]
        assert least <= max(0, has[order]) <= most, order


def _at_stripe(world):
    account, has = world.stripe.account, Counter()

    def order_of(thing):
        return account.objects[thing["payment_intent"]]["metadata"]["holdfirst_order"]

    for charge in account.all("charge"):
        has[order_of(charge)] += charge["amount_captured"] - charge["amount_refunded"]
    for dispute in filter(disputes.has_taken_the_money, account.all("dispute")):
        has[order_of(dispute)] -= dispute["amount"]
    return has


def _from_gift_cards(world):
    """By the cards' own entries, and not by the orders' payments."""
    drawn = (
        "SELECT public_id, -sum(change) FROM balance_entries JOIN orders ON orders.id = order_id"
    )
    return {order: int(amount) for order, amount in world.sql(f"{drawn} GROUP BY public_id")}


def _worth_of_orders(world):
    """A course is worth its dates that are still on, and credits those that were not revoked."""
    seats = "SELECT count(*) FROM seats WHERE line_id = lines.id"
    revoked = "SELECT sum(change) FROM balance_entries WHERE balance_id = balances.id"
    worth = Counter()
    for order, amount, is_valid, issued, stands, change, adjusted, booked, of in world.sql(f"""
        SELECT public_id, amount, grants.state = 'valid', issued, balances.state <> 'closed',
            coalesce(({revoked} AND why = 'revoked'), 0),
            coalesce(({revoked} AND why = 'adjusted'), 0),
            ({seats} AND state = 'confirmed'), ({seats})
        FROM grants JOIN lines ON lines.id = grants.line_id JOIN orders ON orders.id = order_id
        LEFT JOIN balances ON grant_id = grants.id
    """):
        if issued:
            worth[order] += stands * amount * (issued + min(0, change + max(0, adjusted))) // issued
        elif is_valid:
            worth[order] += amount * booked // of if of else amount
    return worth


def _check_mail(world, record, states):
    """SMTP has no transactions: a crash after sending repeats that message, under its id."""
    subjects = {message["Message-ID"]: message["Subject"] for message in world.mail.messages}
    assert len(world.mail.messages) <= len(subjects) + record.crashes
    sent = Counter(map(news_in, subjects.values()))
    imported = world.sql("SELECT public_id FROM orders WHERE channel = 'import'")
    for order, state in (states | {order: "imported" for (order,) in imported}).items():
        allowed = {"paid": [1], "refunded": [0, 1], "cancelled": [0], "imported": [0]}[state]
        confirmations = sent[f"Your order is confirmed (order {order})"]
        assert min(allowed) <= confirmations <= max(allowed) + record.resent[order]


def outcomes(world):
    """What the history reached, so that a long run shows which paths it took."""
    reached = Counter(end for (end,) in world.sql("SELECT coalesce(reason, state) FROM orders"))
    for name, rows in {
        "late payments kept": "orders WHERE paid_at > hold_until AND id IN "
        "(SELECT order_id FROM timeline WHERE what = 'lapsed')",
        "authorisations released": "payments WHERE state = 'released'",
        "payments sent back": "payments WHERE state = 'captured' AND returned_for IS NOT NULL",
        "disputes lost": "ledger WHERE kind = 'lost_dispute'",
        "lost disputes won": "ledger WHERE kind = 'won_dispute'",
        "refunds reallocated": "ledger WHERE kind = 'reallocation'",
        "documents corrected": "receipts WHERE replaces > '' AND kind <> 'cancellation'",
        "sales with Stripe Tax": "payments WHERE stripe_tax IS NOT NULL",
        "payouts opened": "payouts WHERE is_opened",
        "refunds failed": "ledger WHERE kind = 'failed_refund'",
        "refunds paid by hand": "refunds WHERE by_hand",
        "lines with goodwill": "lines WHERE goodwill > 0",
        "seats exchanged": "timeline WHERE what = 'credited'",
        "credits taken back": "timeline WHERE detail LIKE 'The credit for%'",
        "refunds withheld": "timeline WHERE what = 'refund' AND detail LIKE '%withheld'",
        "waitlist offers": "waitlist WHERE order_id > 0",
        "links that follow an order": "orders WHERE channel = 'link' AND previous_id > 0",
        "offers that were changed": "orders WHERE is_offer AND previous_id > 0",
        "credits drawn": "balance_entries WHERE why = 'drawn' AND line_id > 0",
        "sales with a gift card": "payments WHERE kind = 'gift_card'",
        "refunds to a gift card": "refunds JOIN payments ON payments.id = payment_id "
        "WHERE kind = 'gift_card'",
        "gift cards ended": "balances WHERE currency IS NOT NULL AND state <> 'open'",
        "add-ons and parts refunded": "lines WHERE parent_id > 0 AND refunded > 0",
        "devices": "activations",
        "uses of a launch code": "codes WHERE uses > 1 AND redeemed > 0",
        "bookings imported": "orders WHERE channel = 'import' AND has_seats",
        "customers imported": "orders WHERE channel = 'import' AND NOT has_seats",
        "seats moved": "timeline WHERE what = 'moved'",
        "sales at parity prices": "orders WHERE region LIKE 'parity:%' AND paid_at IS NOT NULL",
        "passed with another country's card": "payments JOIN orders ON orders.id = order_id "
        "WHERE returned_for IS NULL AND region LIKE 'parity:%' "
        "AND region <> 'parity:' || card_country",
        "refused after naming a country": "orders WHERE country = 'US' AND reason = 'card_country'",
        "dates cancelled": "dates WHERE cancelled_at IS NOT NULL",
    }.items():
        reached[name] = len(world.sql(f"SELECT 1 FROM {rows}"))
    return reached
