"""Change the shop's own pages, and who is asked about downloads."""

from dataclasses import asdict

from rules.actors import Actor
from rules.storefront import DownloadConsent, Page
from services import timeline
from services.catalogue import catalogue


def save(page: Page, actor: Actor) -> None:
    entry = asdict(page)
    catalogue.apply({"pages": {entry.pop("slug"): entry}}, actor, f"Saved the page {page.title}")


def delete(page: Page, actor: Actor) -> None:
    """Orders keep the text that they accepted."""
    with catalogue.changing_the_shop() as (row, shop):
        row.pages = [each for each in shop.pages.values() if each.slug != page.slug]
        timeline.note(actor, f"Deleted the page {page.title}")


def ask_about_downloads(who: DownloadConsent, actor: Actor) -> None:
    with catalogue.changing_the_shop() as (row, _):
        row.download_consent = who
        timeline.note(actor, f"Set who is asked about downloads to “{who}”")
