"""The sandbox, as a test works it: as the buyer, the bank, the network or Stripe's dashboard."""

import re
from urllib.parse import parse_qsl

from sandbox import disputes, intents, paying, refunds, sessions
from sandbox.front_desk import Fault

INDIA = "4000 0035 6000 0008"
UK = "4000 0082 6000 0000"
US = "4242 4242 4242 4242"
DECLINED = "4000 0000 0000 0002"
INDIA_DECLINED = "4000 0035 6000 9991"
NO_COUNTRY = "4000 0099 9000 0004"
REFUND_FAILS = "4000 0000 0000 5126"
DISPUTED = "4000 0000 0000 0259"

CREATE = "POST /v1/checkout/sessions$"
READ = "GET /v1/checkout/sessions/"
EXPIRE = "/expire$"
CAPTURE = "/capture$"
CANCEL = "/cancel$"
REFUND = "POST /v1/refunds"


class StripeSide:
    """Pages are named by their URL."""

    def __init__(self, sandbox):
        self.account, self.live_account = sandbox.state.account, sandbox.state.live_account
        self._account_with = sandbox.state.account_with
        self.courier = sandbox.state.courier
        self.desk = sandbox.state.desk
        self.switches = self.account.switches

    def session(self, url):
        session_id = url.rpartition("/")[2]
        return self._account_with(session_id).get("checkout.session", session_id)

    def intent(self, url):
        intent_id = self.session(url)["payment_intent"]
        return self._account_with(intent_id).objects[intent_id]

    def params(self, url):
        return self.account.hidden[self.session(url)["id"]]

    def open_pages(self):
        return [page for page in self.in_both_modes("checkout.session") if page["status"] == "open"]

    def in_both_modes(self, kind):
        return self.account.all(kind) + self.live_account.all(kind)

    def refunds(self):
        return [(refund["amount"], refund["status"]) for refund in self.account.all("refund")]

    def takings(self):
        """What was captured, less refunds and lost disputes."""
        left = {
            charge["id"]: charge["amount_captured"] - charge["amount_refunded"]
            for charge in self.account.all("charge")
        }
        for dispute in filter(disputes.has_taken_the_money, self.account.all("dispute")):
            left[dispute["charge"]] = max(0, left[dispute["charge"]] - dispute["amount"])
        return sum(left.values())

    def cost_to_buyer(self, url):
        intent = self.intent(url)
        return intent["amount_received"] + self.account.hidden[intent["id"]].get("iof", 0)

    def pay(self, url, card=UK, *, method="card"):
        """Returns where Stripe would send the buyer."""
        session = self.session(url)
        self._do(paying.pay, session, method, card)
        return session["success_url"].replace("{CHECKOUT_SESSION_ID}", session["id"])

    def begin_approval(self, url, card=UK, *, method="card"):
        self._do(paying.begin, self.session(url), method, card)

    def approve(self, url):
        self._do(paying.approve, self.session(url))

    def finish_debit(self, url, *, succeeds):
        self._do(paying.finish_debit, self.session(url), succeeds=succeeds)

    def expire_elsewhere(self, url):
        self._do(sessions.expire, self.session(url))

    def capture_in_dashboard(self, url, amount=None):
        self._do(intents.capture, self.intent(url), amount)

    def cancel_in_dashboard(self, url):
        self._do(intents.cancel, self.intent(url))

    def refund_in_dashboard(self, url, **params):
        self._do(refunds.create, {"payment_intent": self.intent(url)["id"], **params})

    def dispute(self, url, status=None, **how):
        self._do(disputes.stage, self.intent(url), status, **how)

    def fail(self, on, **how):
        self.desk.faults.append(Fault(on, **how))

    def mend(self):
        self.desk.faults.clear()

    def calls(self, pattern=""):
        return [
            call for call in self.desk.calls if re.search(pattern, f"{call.method} {call.path}")
        ]

    def fields_sent(self, call):
        return dict(parse_qsl(call.body))

    def drop_events(self):
        return self.courier.take_held()

    def deliver_events(self):
        """Until none is left, since our answer to one can cause others. Returns the statuses."""
        statuses = []
        while events := self.courier.take_held():
            statuses += [self.courier.deliver(event) for event in events]
        return statuses

    def _do(self, action, subject, *arguments, **named):
        account = self._account_with(subject.get("id") or subject["payment_intent"])
        with account.lock:
            return action(account, subject, *arguments, **named)
