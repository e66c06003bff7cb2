"""What a buyer takes to a class: a QR code, and a calendar file."""

from io import BytesIO

import icalendar
import segno

from gateways import clock
from models import Order
from services.sale import orders
from services.shop import catalogue

# Scanners need a light margin four modules wide, even where the page behind is dark.
_QUIET_ZONE = 4


def qr_png(text: str) -> bytes:
    image = BytesIO()
    segno.make_qr(text, error="q").save(image, "png", scale=10, border=_QUIET_ZONE, light="white")
    return image.getvalue()


def calendar_file(order: Order) -> bytes:
    booked = {seat.date for line in order.passes for seat in line.booked_seats}
    shop, shop_id = catalogue.current(), catalogue.shop_id()
    calendar = icalendar.Calendar()
    calendar.add("prodid", "-//Holdfirst//EN")
    calendar.add("version", "2.0")
    calendar.add("method", "PUBLISH")
    for date in sorted(booked, key=lambda date: (date.starts_at, date.id)):
        event = icalendar.Event()
        event.add("uid", f"{date.ref}@{shop_id}")
        event.add("sequence", date.revision)
        if date.where:
            event.add("location", date.where)
        event.add("dtstamp", clock.now())
        event.add("dtstart", date.starts_at)
        event.add("dtend", date.ends_at)
        event.add("summary", f"{date.product.name} at {shop.name}")
        event.add("description", f"Your passes: {orders.url_of(order)}")
        calendar.add_component(event)
    content: bytes = calendar.to_ical()
    return content
