"""Check a shop's set-up, and say how to mend what is wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from urllib.parse import urlsplit

from sqlalchemy.exc import DBAPIError

from gateways import clock, mail, pdf
from models import migrate
from models.database import db, reason_for
from rules import small_prices
from rules.accounts import SMTP_URL
from rules.errors import BucketError, ThinEvent, UpstreamError, UpstreamRefused
from rules.permissions import CANNOT_CHARGE, refusal_and_remedy
from rules.printable import Printable
from rules.return_urls import THIS_MACHINE
from rules.stripe_facts import EVENTS
from rules.wording import count, listed
from services import disk, last_seen
from services.catalogue import catalogue, inventory, rates
from services.context import accounts, context, settings, stripe, webhook_url
from services.storage import storage, stores
from services.upkeep import attention, nightly, stripe_key

# Only looked up in the file. Any database of countries places at least one of them.
_WELL_KNOWN_ADDRESSES = ("8.8.8.8", "49.36.0.1")
_ADDRESSES_MOVE_IN = timedelta(days=366)


Level = Literal["ok", "advice", "fault"]


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str


def examine() -> dict[str, Finding]:
    return {name: check() for name, check in _CHECKS.items()}


def _database() -> Finding:
    try:
        last_seen.note(last_seen.HEALTH)
    except DBAPIError as error:
        return Finding("fault", f"The shop cannot write to it: {reason_for(error)}")
    return Finding(
        "ok", f"Migrations are up to date, at {migrate.revision(db.session.connection())}."
    )


def _disk() -> Finding:
    return _concern("disk") or Finding("ok", f"{disk.free_megabytes():,} MB free.")


def _files() -> Finding:
    try:
        missing, orphans = inventory.missing(), inventory.orphans()
    except BucketError:
        return Finding("advice", "The files cannot be checked until the bucket can be read.")
    unused = [
        f"No product uses these files, of {sum(sizes.values()) / 1_000_000:,.0f} MB in all, so you "
        f"can delete them from {place}: {' '.join(sizes)}"
        for place, sizes in orphans.items()
    ]
    if missing:
        lost = (
            f"Files of {listed(missing)} are missing. Put them back from a backup, or remove them "
            "in the dashboard and upload them again."
        )
        return Finding("fault", " ".join([lost, *unused]))
    return (
        Finding("advice", " ".join(unused))
        if unused
        else Finding("ok", "No uploaded file is missing.")
    )


def _bucket() -> Finding:
    if (bucket := stores.bucket()) is None:
        return Finding("ok", "No bucket is set, so files and backups are in the data folder.")
    try:
        bucket.sizes(storage.FILES)
        stores.check_claim(bucket)
    except BucketError as error:
        return Finding("fault", str(error))
    if left := len(stores.folder().sizes(storage.FILES)):
        return Finding(
            "advice",
            f"The data folder still has {count(left, 'file')}. Run `holdfirst bucket move`.",
        )
    return Finding("ok", f"{bucket} accepts the key.")


def _backups() -> Finding:
    status = nightly.status()
    if not status.kept:
        return Finding("advice", "Nightly backups are off, since HOLDFIRST_BACKUPS_KEPT is 0.")
    if trouble := nightly.trouble(from_failure=1):
        _, text = trouble
        return Finding("fault", text)
    last = "No backup has been made yet."
    if status.last_at:
        last = f"The last was made and verified on {catalogue.current().when(status.last_at)}."
    if status.has_bucket:
        return Finding("ok", f"{last} The newest {status.kept} are kept.")
    return Finding(
        "advice", f"{last} They are kept only on this machine. Set HOLDFIRST_BUCKET_URL."
    )


def _catalogue() -> Finding:
    if (shop := catalogue.current_if_any()) and shop.on_sale:
        if too_small := small_prices.warnings(shop):
            return Finding("advice", " ".join(too_small.values()))
        return Finding("ok", f"{len(shop.on_sale)} on sale.")
    return Finding(
        "fault", "Nothing is on sale. Run `holdfirst catalogue load FILE`, or use the dashboard."
    )


def _keys() -> Finding:
    if not settings().public_url:
        return Finding("fault", "The shop has no address. Set HOLDFIRST_PUBLIC_URL.")
    if not accounts().has_stripe:
        return _concern("secrets") or Finding(
            "fault",
            "The shop cannot take payments. Connect Stripe under Set-up in the dashboard, or set "
            "HOLDFIRST_STRIPE_SECRET_KEY and HOLDFIRST_STRIPE_WEBHOOK_SECRET.",
        )
    try:
        lacking = stripe_key.lacking(stripe_key.needed())
        cannot_charge = accounts().live and not lacking and stripe().set_up.takes_charges() is False
    except UpstreamRefused as error:
        return Finding("fault", f"Stripe answered {error.status}: {error.said}")
    except UpstreamError:
        return Finding(
            "fault",
            "Stripe did not answer. Check this machine's network, and HOLDFIRST_STRIPE_API_BASE.",
        )
    if lacking:
        return Finding("fault", " ".join(map(refusal_and_remedy, lacking)))
    if cannot_charge:
        return Finding("fault", CANNOT_CHARGE)
    mode = "live" if accounts().live else "test"
    return Finding("ok", f"Stripe accepts the {mode} key, and it has every permission it needs.")


def _webhook() -> Finding:
    url = webhook_url()
    try:
        heard = stripe().set_up.events_sent_to(url)
    except UpstreamError:
        return _concern("webhook") or Finding(
            "advice",
            "The endpoints cannot be listed with this key. See in Stripe's dashboard "
            f"that one is at {url}.",
        )
    if heard is None and _is_thin(url):
        return Finding("fault", ThinEvent.TEXT)
    if heard is None:
        level: Level = "advice" if _is_local() else "fault"
        return Finding(
            level,
            f"Stripe has no enabled endpoint at {url}. Add one or, on your own computer, "
            "run `stripe listen`.",
        )
    if missing := sorted(set() if "*" in heard else EVENTS - heard):
        return Finding("fault", f"Add these events to the endpoint: {', '.join(missing)}.")
    if not _is_thin(url):
        last_seen.forget(last_seen.THIN_WEBHOOK)  # it has been replaced since
    return _concern("webhook") or Finding(
        "ok", "The endpoint gets every event. Only a payment can test its signing secret."
    )


def _is_thin(url: str) -> bool:
    try:
        return stripe().set_up.sends_thin_events_to(url)
    except UpstreamError:
        return False


def _mail() -> Finding:
    if not (url := accounts().smtp_url):
        return Finding(
            "fault",
            "Mail is waiting. Give the shop a mail server under Set-up in the dashboard, or "
            "set HOLDFIRST_SMTP_URL and HOLDFIRST_MAIL_FROM.",
        )
    try:
        mail.check(url)
    except mail.MailError as error:
        place = "HOLDFIRST_SMTP_URL" if SMTP_URL in accounts().fixed else "Mail, under Set-up"
        return Finding("fault", f"{error} Check {place}.")
    return Finding("ok", "The mail server accepts the shop's connection.")


def _receipts() -> Finding:
    try:
        pdf.render(Printable("Trial", clock.now(), blocks=[], tables=[]))
    except pdf.TypesetterFailed:
        return Finding(
            "fault",
            "The typesetter does not run, so emails go without their PDFs. The log says why. See "
            "that the machine has 150 MB of memory free, or install the shop again.",
        )
    return Finding("ok", "The typesetter makes PDFs.")


def _country() -> Finding:
    if header := settings().country_header:
        return Finding(
            "ok",
            f"Countries come from the header {header}. Let only the proxy that sets it reach the "
            "shop, or visitors can forge it.",
        )
    lookup, file = context().countries, settings().geoip_file or "DB-IP's free database"
    source = f"Countries come from {file}, of {lookup.built_at:%B %Y}."
    if not any(map(lookup.country_of, _WELL_KNOWN_ADDRESSES)):
        return Finding(
            "fault",
            f"{source} That file has no countries. Set HOLDFIRST_GEOIP_FILE to one that does.",
        )
    if clock.now() - lookup.built_at > _ADDRESSES_MOVE_IN:
        return Finding("advice", f"{source} Set HOLDFIRST_GEOIP_FILE to a fresher one.")
    return Finding("ok", source)


def _rates() -> Finding:
    if not ((shop := catalogue.current_if_any()) and shop.follows_ecb):
        return Finding("ok", "No price depends on the daily exchange rates.")
    if troubles := [text for _, text in rates.troubles(shop)]:
        return Finding("fault", " ".join(troubles))
    return Finding("ok", f"The shop has the European Central Bank's rates of {shop.rates.day}.")


def _proxies() -> Finding:
    given = settings()
    if given.https and not given.trusted_proxies:
        return Finding(
            "fault",
            "An https shop is behind a proxy, so every visitor seems to have the proxy's IP "
            "address, and they all share its limits. Set HOLDFIRST_PROXIES to 1 or more.",
        )
    if given.public_url and not given.https and not _is_local():
        return Finding(
            "fault",
            "Order links and passwords would travel unencrypted. Put the shop behind https.",
        )
    return Finding(
        "ok", f"The shop expects {count(given.trusted_proxies, 'proxy', 'proxies')} in front of it."
    )


def _worker() -> Finding:
    return _concern("worker") or Finding("ok", "The background jobs are running.")


_CHECKS: dict[str, Callable[[], Finding]] = {
    "Database": _database,
    "Disk": _disk,
    "Files": _files,
    "Bucket": _bucket,
    "Backups": _backups,
    "Catalogue": _catalogue,
    "Stripe keys": _keys,
    "Webhook": _webhook,
    "Mail": _mail,
    "Receipts": _receipts,
    "Country": _country,
    "Exchange rates": _rates,
    "Proxies": _proxies,
    "Worker": _worker,
}


def _concern(kind: str) -> Finding | None:
    return next(
        (Finding("fault", each.text) for each in attention.about_the_shop() if each.kind == kind),
        None,
    )


def _is_local() -> bool:
    return urlsplit(settings().public_url or "").hostname in THIS_MACHINE
