from rules.catalogue_file import parse_toml
from tests.support.clients import seats
from tests.support.world import ROOT

FIRST, SECOND, THIRD = (f"drop-in-2030-{day}" for day in ("03-19", "03-26", "04-02"))
COURSE = [f"beginners-2030-{day}" for day in ("03-21", "03-28", "04-04")]


def studio():
    return parse_toml((ROOT / "examples" / "studio.toml").read_bytes())


def drop_in(count=1, date=FIRST):
    return seats(count, date)


def sent_since(world, number):
    """Who got what, leaving out the date in each subject."""
    return [
        (message["To"].partition("@")[0], message["Subject"].partition(":")[0])
        for message in world.mail.messages[number:]
    ]
