"""A studio with two rooms and two teachers, in the week that the clocks go forward."""

import icalendar

WEEK = "2030-03-25"


def a_class(name, *dates, **more):
    """Each date is a ref, a start, and perhaps more."""
    entries = [
        {"ref": ref, "starts": f"2030-{start}", "capacity": 4, **dict(*own)}
        for ref, start, *own in dates
    ]
    return {"kind": "class", "name": name, "price": 20, "minutes": 90, "dates": entries} | more


def timetable():
    throwing = a_class(
        "Throwing",
        ("throw-mon", "03-25T18:00"),
        ("throw-wed", "03-27T18:00", {"teacher": "Ravi", "venue": "Yard"}),
        ("throw-secret", "03-28T18:00", {"unlisted": True, "teacher": "Guest"}),
        ("throw-sun", "03-31T23:30"),
        ("throw-next", "04-01T00:30", {"teacher": "ZOE", "venue": "Yard"}),
        venue="Wheel room",
        teacher="Zoë",
    )
    throwing["minutes"] = 60
    glazing = a_class(
        "Glazing",
        ("glaze-mon", "03-25T19:00"),
        ("glaze-next", "04-02T19:00"),
        venue="Wheel room",
        teacher="Ravi",
    )
    retired = a_class("Retired", ("retired-1", "03-26T10:00"), teacher="Gone", on_sale=False)
    return {"products": {"throwing": throwing, "glazing": glazing, "retired": retired}}


def events_in(page):
    """By ref."""
    events = icalendar.Calendar.from_ical(page.response.data).events
    return {event["uid"].partition("@")[0].removeprefix("schedule."): event for event in events}
