"""Staff, who do what the overview asks of them, and keep their own note of the money."""

from collections import Counter
from contextlib import suppress

from rules.actors import COMMAND_LINE
from rules.errors import Invalid
from services.orders import orders
from services.payments import disputes, matching, repairs, returns
from services.payments.repairs import Remedy
from services.upkeep import order_concerns


class Staff:
    def __init__(self, world):
        self.world = world
        # By order.
        self.cash_taken, self.handed_back, self.let_go, self.waived = (Counter() for _ in range(4))

    def see_to_the_list(self, *, generously, by_hand):
        with self.world.app.app_context():
            for public_id in {
                each.order.public_id: 1 for each in order_concerns.find() if each.order
            }:
                order = orders.by_id(public_id)
                self._match(order, generously)
                self._repay(order, generously, by_hand)
                repairs.note_overpayment(order, COMMAND_LINE)
                for dispute in [each for payment in order.payments for each in payment.disputes]:
                    disputes.dismiss(order, dispute.id, dispute.status, COMMAND_LINE)

    def _match(self, order, generously):
        for line in () if generously else order.lines:
            if order.unmatched:
                with suppress(Invalid):  # it is disputed, or its credits are in a checkout
                    returns.refund(order, [line.id], COMMAND_LINE)
        amount = order.unmatched
        assert matching.accept_as_goodwill(order, amount, COMMAND_LINE)
        self.let_go[order.public_id] += amount

    def _repay(self, order, generously, by_hand):
        wishes = [Remedy.WAIVE] * (not generously) + [Remedy.THROUGH_STRIPE] * (not by_hand)
        for refund in [each for payment in order.payments for each in payment.refunds]:
            if possible := repairs.remedies_for(refund):
                remedy = next((each for each in wishes if each in possible), Remedy.BY_HAND)
                assert repairs.apply_remedy(order, refund.id, remedy, COMMAND_LINE)
                self.handed_back[order.public_id] += refund.amount * (remedy is Remedy.BY_HAND)
                self.waived[order.public_id] += refund.amount * (remedy is Remedy.WAIVE)
