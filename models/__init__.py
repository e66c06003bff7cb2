"""The tables. Importing this package registers all of them."""

from models.access import ApiKey
from models.catalogue import ClassDate, ProductRow, RegionRow, Shop
from models.codes import Code, Reservation
from models.jobs import Job
from models.orders import Line, Order, Seat, TimelineEntry
from models.payments import Attempt, Decline, Payment, Refund

__all__ = [
    "ApiKey",
    "Attempt",
    "ClassDate",
    "Code",
    "Decline",
    "Job",
    "Line",
    "Order",
    "Payment",
    "ProductRow",
    "Refund",
    "RegionRow",
    "Reservation",
    "Seat",
    "Shop",
    "TimelineEntry",
]
