"""The tables. Importing this package registers all of them."""

from models.access import ApiKey, Counter, RecoveryCode, SignIn, StaffMember
from models.alerts import Alert
from models.arrivals import Arrival, UndoneArrival, Upload
from models.books import MonthRow, Payout, StripeList, StripeTransaction
from models.carts import CartRow
from models.catalogue import ClassDate, ProductRow, RegionRow, Shop, VariantRow
from models.codes import Code, Reservation
from models.consents import AcceptedText
from models.customers import Customer, CustomerNote, MergedCustomer, SentMail
from models.delivery import ProductFile, SignInLink
from models.grants import Activation, Balance, BalanceEntry, Grant
from models.installation import Installation
from models.jobs import Job
from models.last_seen import LastSeen
from models.ledger import LedgerEntry, LedgerLine
from models.lines import Departure, Line, Seat
from models.memberships import Membership, MembershipChange
from models.news import News
from models.nurture import NurtureStep, Subscriber
from models.orders import Order
from models.payments import Attempt, Decline, Dispute, Payment, Refund
from models.receipts import Receipt, Series
from models.search import CUSTOMER_WORDS, ORDER_WORDS, TIMELINE_WORDS
from models.submissions import Submission
from models.timeline import TimelineEntry
from models.visits import Visits
from models.waitlists import WaitlistEntry, WaitlistRequest

__all__ = [
    "CUSTOMER_WORDS",
    "ORDER_WORDS",
    "TIMELINE_WORDS",
    "AcceptedText",
    "Activation",
    "Alert",
    "ApiKey",
    "Arrival",
    "Attempt",
    "Balance",
    "BalanceEntry",
    "CartRow",
    "ClassDate",
    "Code",
    "Counter",
    "Customer",
    "CustomerNote",
    "Decline",
    "Departure",
    "Dispute",
    "Grant",
    "Installation",
    "Job",
    "LastSeen",
    "LedgerEntry",
    "LedgerLine",
    "Line",
    "Membership",
    "MembershipChange",
    "MergedCustomer",
    "MonthRow",
    "News",
    "NurtureStep",
    "Order",
    "Payment",
    "Payout",
    "ProductFile",
    "ProductRow",
    "Receipt",
    "RecoveryCode",
    "Refund",
    "RegionRow",
    "Reservation",
    "Seat",
    "SentMail",
    "Series",
    "Shop",
    "SignIn",
    "SignInLink",
    "StaffMember",
    "StripeList",
    "StripeTransaction",
    "Submission",
    "Subscriber",
    "TimelineEntry",
    "UndoneArrival",
    "Upload",
    "VariantRow",
    "Visits",
    "WaitlistEntry",
    "WaitlistRequest",
]
