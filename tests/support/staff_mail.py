"""The worker's look, once a minute, for what to tell staff."""

from services import worker
from services.staff_mail import alerts, summaries
from tests.support.world import MINUTE

OWNER = "owner@shop.example"


def choose(browser, *, sales=False, summary=False):
    ticks = {"wants_sale_mail": ["y"] * sales, "wants_summary": ["y"] * summary}
    return browser.fill_in("/staff/profile", "#emails button", **ticks)


def look(world):
    """Queues emails, and sends none."""
    for task in (alerts.keep_watch, summaries.queue_due):
        with world.app.app_context():
            task()


def send(world):
    with world.app.app_context():
        worker.run_staff_mail_jobs()


def watch(world, seconds=2 * MINUTE, times=1):
    """It looks now, and after each such wait."""
    look(world)
    for _ in range(times):
        world.skip(seconds)
        look(world)
        send(world)


def mail_to(world, email=OWNER):
    return [each for each in world.mail.messages if each["To"] == email]


def subjects_to(world, email=OWNER):
    return [each["Subject"].removeprefix("[Test] ") for each in mail_to(world, email)]


def deliver_the_sample_elsewhere(world):
    """Its digital products have no files, which would be a concern of every test."""
    world.sql("UPDATE products SET delivered_elsewhere = :yes WHERE kind = 'digital'", yes=True)
