"""A catalogue of any size, and a file of bookings to fill a date with."""

from datetime import date, timedelta

from rules.countries import COUNTRIES
from tests.support.world import sample

BIG_DATE = "hall-0"


def large_catalogue(products, regions, dates_each):
    """Every other product is a class. The first of them, `hall`, seats 2,000."""

    def product(number):
        slug = "hall" if number == 0 else f"product-{number}"
        entry = {"name": f"Product {number}", "description": "Words. " * 40, "price": 20 + number}
        if number % 2:
            return slug, entry | {"kind": "digital"}
        days = (date(2030, 2, 1) + timedelta(days=number % 7 + 7 * n) for n in range(dates_each))
        dates = [
            {"ref": f"{slug}-{n}", "starts": f"{day} 10:00", "capacity": 12 if number else 2000}
            for n, day in enumerate(days)
        ]
        return slug, entry | {"kind": "class", "regional": True, "dates": dates}

    return {
        "products": dict(map(product, range(products))),
        "regions": {
            f"region-{code.lower()}": {
                "name": f"Region {code}",
                "countries": [code],
                "currency": "GBP",
                "factor": "0.5",
            }
            for code in countries(regions)
        },
    }


def countries(number):
    """Leaving out those that the sample catalogue has regions for."""
    taken = {code for region in sample()["regions"].values() for code in region["countries"]}
    return [code for code in COUNTRIES if code not in taken][:number]


def bookings(number):
    rows = (f"Guest {n},guest{n}@example.com\n" for n in range(number))
    return f"Name,Email\n{''.join(rows)}".encode()
