"""Random histories of a small shop under faults. When things go quiet, the books must be right."""

from contextlib import suppress
from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from models.orders import Channel
from models.payments import BY_HAND
from rules.actors import BUYER, COMMAND_LINE
from rules.billing import Billing
from rules.items import Item
from sandbox.errors import ApiError
from sandbox.methods import number_for
from services.catalogue import dates
from services.checkout import bookings, checkout, corrections, second_tries
from services.classes import cancellations, moves, waitlist
from services.imports import imports
from services.orders import orders
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import receipts, returns
from tests.histories import owner, reckoning
from tests.histories.buying import Buying, pick
from tests.histories.choices import (
    CARTS,
    CATALOGUE,
    carts,
    disputes,
    methods,
    mischief,
    picks,
    piecemeal_returns,
    travellers,
)
from tests.support import staff_mail
from tests.support import stripe_side as side
from tests.support.importing import customers_file, import_customers, read


class Shop(Buying):
    """With the moves that come after a sale."""

    def paid_orders(self):
        return [
            row[0]
            for row in self.world.sql(
                "SELECT public_id FROM orders WHERE state = 'paid' ORDER BY id"
            )
        ]

    @precondition(lambda self: self.stripe.account.all("charge"))
    @rule(which=picks, whole=st.booleans(), as_credit=st.booleans(), trouble=mischief)
    def staff_refund(self, which, whole, as_credit, trouble):
        def refund():
            order = orders.by_id(pick(self.paid_orders() or self.orders, which))
            returns.refund(
                order,
                None if whole else [pick(order.lines, which).id],
                COMMAND_LINE,
                as_credit=as_credit,
            )

        self.service(refund)
        self.run(self.world.work, trouble)

    def meddle_with(self, which):
        url = pick([url for url in self.pages if self.stripe.session(url)["payment_intent"]], which)
        self.record.paid_in_time.discard(self.stripe.session(url)["client_reference_id"])
        return url

    @precondition(lambda self: self.stripe.account.all("charge"))
    @rule(which=picks, what=st.sampled_from(["refund", "refund part", "capture", "cancel"]))
    def something_is_done_at_stripe(self, which, what):
        url = self.meddle_with(which)
        actions = {
            "refund": lambda: self.stripe.refund_in_dashboard(url),
            "refund part": lambda: self.stripe.refund_in_dashboard(url, amount=500),
            "capture": lambda: self.stripe.capture_in_dashboard(url),
            "cancel": lambda: self.stripe.cancel_in_dashboard(url),
        }
        with suppress(ApiError):
            actions[what]()

    @precondition(lambda self: self.stripe.account.all("charge"))
    @rule(which=picks, dispute=disputes, heard=st.booleans(), trouble=mischief)
    def a_payment_is_disputed(self, which, dispute, heard, trouble):
        with suppress(ApiError):
            self.stripe.dispute(self.meddle_with(which), **dispute)
        if heard:
            self.run(self.stripe.deliver_events, trouble)

    @rule(cart=carts, trouble=mischief)
    def a_pack_is_bought_and_used(self, cart, trouble):
        self.someone_simply_buys(Cart([Item(product="two-pack")]))
        self.buy("cy", replace(cart, code="CREDIT"), "card", trouble)

    @precondition(lambda self: self.stripe.account.all("charge"))
    @rule(which=picks, trouble=mischief)
    def a_seat_moves(self, which, trouble):
        def move():
            order = orders.by_id(pick(self.paid_orders() or self.orders, which))
            for line in [each for each in order.passes if each.is_single_seat][:1]:
                moves.move(line, dates.get("b" if line.date.ref == "a" else "a"), COMMAND_LINE)

        self.service(move, trouble)

    @rule(ref=st.sampled_from("abc"), name=st.sampled_from(["wyn", "xan"]), party=st.integers(1, 2))
    def join_a_waitlist(self, ref, name, party):
        self.service(
            lambda: waitlist.join(
                dates.get(ref), waitlist.WaitingParty(f"{name}@example.com", party, country="IN")
            )
        )

    @precondition(lambda self: self.world.sql("SELECT 1 FROM waitlist"))
    @rule(trouble=mischief)
    def leave_a_waitlist(self, trouble):
        self.service(
            lambda: [
                waitlist.leave(each) for ref in "ab" for each in waitlist.of(dates.get(ref))[:1]
            ],
            trouble,
        )

    @precondition(lambda self: self.world.sql("SELECT 1 FROM waitlist"))
    @rule(method=methods, trouble=mischief)
    def open_an_offer(self, method, trouble):
        self.run(self.world.work, trouble)
        for (offer,) in self.world.sql("SELECT public_id FROM orders WHERE is_offer ORDER BY id")[
            -1:
        ]:
            self.service(lambda offer=offer: self.open_page(orders.by_id(offer), method))

    @rule(
        ref=st.sampled_from("ac"),
        then=st.sampled_from(["TENTH", "CREDIT", "date off"]),
        trouble=mischief,
    )
    def an_offer_is_made_and_changed(self, ref, then, trouble):
        """Single moves seldom fill a date, wait for it and free a seat."""
        self.someone_simply_buys(Cart([Item(product="two-pack")]))
        for _ in range(3):
            self.someone_simply_buys(Cart([Item(date=ref)]))
        self.join_a_waitlist(ref, f"zed-{len(self.orders)}", 1)
        if self.paid_orders():
            self.staff_refund(0, True, False, None)
        for (offer,) in self.world.sql(
            "SELECT public_id FROM orders WHERE is_offer AND state = 'pending'"
        ):
            if then == "date off":
                self.a_date_is_cancelled("d", False, trouble)
            else:
                self.follow(
                    lambda old: second_tries.with_code(old, self.code_for(then) or ""),
                    offer,
                    trouble,
                )

    @rule(cart=carts, is_link=st.booleans(), by_buyer=st.booleans(), trouble=mischief)
    def a_card_is_refused_and_a_link_follows(self, cart, is_link, by_buyer, trouble):
        cart, before = replace(cart, country="IN"), len(self.pages)
        if is_link:
            self.open_a_staff_link(cart, "card", None)
        else:
            self.buy("ann", cart, "card", None)
        for url in self.pages[before:]:
            self.pay_page(url, side.US)
            self.stripe.deliver_events()
            self.follow(
                lambda old: (
                    second_tries.at_the_cards_price(old)
                    if by_buyer and is_link
                    else old.payments and second_tries.send_link(old.payments[-1], COMMAND_LINE)
                ),
                self.stripe.session(url)["client_reference_id"],
                trouble,
            )

    @initialize(**travellers)
    def begin_with_a_traveller(self, **how):
        self.a_traveller_pays_and_takes_any_offer(**how)

    @rule(**travellers)
    def a_traveller_pays_and_takes_any_offer(
        self, items, placed_and_named, cards, is_link, meanwhile, trouble
    ):
        placed, named = placed_and_named
        cart, before = Cart(items, placed, card_from=named), len(self.pages)
        self.open_a_staff_link(cart, "card", None) if is_link else self.buy(
            "di", cart, "card", None
        )
        if meanwhile:
            self.world.load({"parity": CATALOGUE["parity"] | meanwhile})
        for url in self.pages[before:]:
            self.pay_page(url, number_for(cards[0]))
            self.run(self.stripe.deliver_events, trouble)
            self.take_the_offer(self.stripe.session(url)["client_reference_id"])
        self.world.load({"parity": CATALOGUE["parity"]})
        for url in self.pages[before + 1 :]:
            self.pay_page(url, number_for(cards[1]))

    def take_the_offer(self, public_id):
        with self.world.app.app_context():
            order = orders.by_id(public_id)
            offer = second_tries.offer_after_refusal(order, order.country)
            is_open = second_tries.can_change_price(order)
        if is_open:
            self.follow(second_tries.at_the_cards_price, public_id, None)
        elif offer:
            self.buy("di", offer.cart, "card", None)

    def follow(self, make_link, public_id, trouble):
        def act():
            if link := make_link(orders.by_id(public_id)):
                self.open_page(link, "card") if link.due else checkout.pay(link, "card")

        self.service(act, trouble)

    @precondition(lambda self: len(self.orders) > 1)
    @rule(ref=st.sampled_from("abc"), as_credit=st.booleans(), trouble=mischief)
    def a_date_is_cancelled(self, ref, as_credit, trouble):
        self.record.faults += 1  # so a payment in good time may come to nothing
        self.service(
            lambda: cancellations.cancel(dates.get(ref), COMMAND_LINE, as_credit=as_credit), trouble
        )

    @initialize(**piecemeal_returns)
    def begin_with_a_sale_that_goes_back(self, **how):
        self.a_sale_goes_back_piece_by_piece(**how)

    @rule(**piecemeal_returns)
    def a_sale_goes_back_piece_by_piece(self, items, steps, trouble):
        before = len(self.pages)
        self.someone_simply_buys(Cart(items))
        for url in self.pages[before:]:
            public_id = self.stripe.session(url)["client_reference_id"]
            self.record.paid_in_time.discard(public_id)
            for what, amount, heard in steps:
                with suppress(ApiError):
                    self.go_back(url, public_id, what, amount)
                if heard:
                    self.run(self.world.finish, trouble)

    def go_back(self, url, public_id, what, amount):
        def end_a_line():
            order = orders.by_id(public_id)
            for line in [each for each in order.lines if each.is_valid][:1]:
                if what == "buyer cancels":
                    moves.cancel_own(line)
                else:
                    returns.refund(order, [line.id], COMMAND_LINE, as_credit=what == "credit")

        if what == "refund at Stripe":
            self.stripe.refund_in_dashboard(url, amount=amount)
        elif what == "dispute lost":
            self.stripe.dispute(url, "lost", amount=amount, another=True)
        elif what == "dispute won":
            self.stripe.dispute(url, "won")
        elif what == "staff look":
            self.staff_see_to_their_list(generously=amount < 1000, by_hand=False)
        elif what == "credit is spent":
            self.buy("cy", Cart([Item(date="b")], code="CREDIT"), "card", None)
        else:
            self.service(end_a_line)

    @precondition(lambda self: self.stripe.account.all("charge"))
    @rule(generously=st.booleans(), by_hand=st.booleans())
    def staff_see_to_their_list(self, generously, by_hand):
        self.staff.see_to_the_list(generously=generously, by_hand=by_hand)

    @rule(trouble=mischief)
    def the_worker_looks_for_what_to_tell_staff(self, trouble):
        self.run(lambda: staff_mail.watch(self.world, 0), trouble)

    @rule(is_on=st.booleans())
    def stripe_tax_is_switched(self, is_on):
        self.world.configure(stripe_tax=is_on)

    @precondition(lambda self: self.orders)
    @rule(which=picks, company=st.sampled_from(["Ash Ltd", "Oak Ltd"]), trouble=mischief)
    def an_invoice_is_asked_for(self, which, company, trouble):
        public_id, billing = pick(self.orders, which), Billing(company)
        self.service(
            lambda: receipts.change_billing(orders.by_id(public_id), billing, BUYER), trouble
        )

    @rule(items=st.sampled_from(CARTS), way=st.sampled_from(list(BY_HAND)))
    def staff_take_money_by_hand(self, items, way):
        def book():
            buyer = Buyer("cash@example.com", Channel.STAFF)
            order = bookings.book(Cart(items, by_staff=True, paid_by=way), buyer, COMMAND_LINE)
            self.orders.append(order.public_id)
            self.staff.cash_taken[order.public_id] = order.total

        self.service(book)

    @rule(
        ref=st.sampled_from("abcd"),
        rows=st.lists(st.sampled_from(["Ava,1,", "Mia,2,1", "Tom,1,yes"]), min_size=1, max_size=3),
        trouble=mischief,
    )
    def staff_import_a_sheet(self, ref, rows, trouble):
        def bring_in():
            table, answers = read("\n".join(["Name,Seats,Arrived", *rows]), take=["2-4"])
            imports.carry_out(imports.plan(dates.get(ref), table, answers), COMMAND_LINE)

        self.service(bring_in, trouble)
        self.note_imported()

    @rule(
        name=st.sampled_from(["ann", "bob"]),
        held=st.sampled_from(["two-pack,3,,", "two-pack,1,,12", ",,,40", "both,2,,"]),
        trouble=mischief,
    )
    def staff_import_a_customer(self, name, held, trouble):
        content = customers_file(f"{name}@example.com,,{held}")
        self.service(lambda: import_customers(self.world, content), trouble)
        self.note_imported()

    def note_imported(self):
        imported = self.world.sql("SELECT public_id FROM orders WHERE channel = 'import'")
        self.orders += [order for (order,) in imported if order not in self.orders]

    @precondition(lambda self: self.orders)
    @rule(which=picks, name=st.sampled_from(["ann", "bob"]), trouble=mischief)
    def staff_correct_an_address(self, which, name, trouble):
        public_id = pick(self.orders, which)
        self.record.resent[public_id] += 1
        self.service(
            lambda: corrections.resend(
                orders.by_id(public_id), f"{name}@example.com", COMMAND_LINE
            ),
            trouble,
        )

    @precondition(lambda self: self.orders)
    @rule()
    def finished_jobs_are_deleted(self):
        self.world.sql("DELETE FROM jobs WHERE state = 'done'")

    @invariant()
    def no_date_is_oversold_even_for_a_moment(self):
        in_use = "SELECT count(*) FROM seats WHERE date_id = dates.id AND state <> 'released'"
        assert (
            self.world.sql(f"SELECT ref FROM dates WHERE taken > capacity OR taken <> ({in_use})")
            == []
        )

    def teardown(self):
        try:
            self.stripe.mend()
            self.banks_answer(succeeds=True)
            self.banks_answer(succeeds=True)  # an approval can start a debit
            reckoning.go_quiet(self.world)
            reckoning.end_the_disputes(self.world)
            owner.check_what_they_were_told(self.world, self.record.old_news)
            reckoning.clear_the_list(self.world, self.staff, self.generous)
            reckoning.check_the_books(self.world, self.record, self.staff)
            self.tally.update(reckoning.outcomes(self.world))
            self.tally.update(histories=1, crashes=self.record.crashes)
        finally:
            self.world.__exit__()
