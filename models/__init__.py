"""The tables. Importing this package registers all of them."""

from models.access import ApiKey, Counter, RecoveryCode, SignIn, StaffMember
from models.arrivals import Arrival, Upload
from models.catalogue import ClassDate, ProductRow, RegionRow, Shop, VariantRow
from models.codes import Code, Reservation
from models.delivery import ProductFile, Receipt, Series, SignInLink
from models.jobs import Job
from models.last_seen import LastSeen
from models.nurture import NurtureStep, Subscriber
from models.orders import Line, Order, Seat, TimelineEntry
from models.payments import Attempt, Decline, Dispute, Payment, Refund
from models.studio import Credit, WaitlistEntry, WaitlistRequest, Wallet

__all__ = [
    "ApiKey",
    "Arrival",
    "Attempt",
    "ClassDate",
    "Code",
    "Counter",
    "Credit",
    "Decline",
    "Dispute",
    "Job",
    "LastSeen",
    "Line",
    "NurtureStep",
    "Order",
    "Payment",
    "ProductFile",
    "ProductRow",
    "Receipt",
    "RecoveryCode",
    "Refund",
    "RegionRow",
    "Reservation",
    "Seat",
    "Series",
    "Shop",
    "SignIn",
    "SignInLink",
    "StaffMember",
    "Subscriber",
    "TimelineEntry",
    "Upload",
    "VariantRow",
    "WaitlistEntry",
    "WaitlistRequest",
    "Wallet",
]
