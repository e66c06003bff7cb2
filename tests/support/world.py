"""The real shop in this process, with the sandbox, a mail server and a clock that tests move."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from app import create_app
from gateways import clock
from models import Order, migrate
from models.access import Role
from models.database import db, disconnect, transaction
from rules.actors import COMMAND_LINE
from rules.catalogue_file import parse_toml
from rules.stripe_facts import EVENTS
from services import worker
from services.catalogue import catalogue
from services.context import install
from services.staff import api_keys, team
from services.upkeep import audit, audit_stripe, order_concerns
from settings import Settings
from tests.support.clients import SellersApp, Visitor
from tests.support.databases import start_migrated
from tests.support.mailbox import link_in
from tests.support.stripe_side import UK, StripeSide

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "examples" / "shop.toml"
START = datetime(2030, 1, 15, 10, 20, tzinfo=UTC)
PASSWORD = "correct horse"
MINUTE, HOUR, DAY = 60, 3600, 86400
_TABLES = Order.metadata.sorted_tables


def sample():
    return parse_toml(SAMPLE.read_bytes())


def _keep_more_statements(_dialect, _record, _arguments, options):
    options["cached_statements"] = 5000


def _skip_waiting_for_the_disk(connection, _record):
    """The tests' PostgreSQL does the same."""
    connection.execute("PRAGMA synchronous = OFF")


class Rig:
    """What is slow to make, and so is kept from one test to the next."""

    def __init__(self, folder, database_url, sandbox, mailbox, **more):
        self.sandbox, self.mailbox = sandbox, mailbox
        self.settings = Settings(
            data_dir=folder,
            database_url=database_url,
            public_url="http://localhost",
            stripe_secret_key="sk_test_tests",
            stripe_webhook_secret=sandbox.webhook_secret,
            stripe_api_base=sandbox.url,
            stripe_retries=0,
            rates_url=f"{sandbox.url}/no-rates",
            country_header="CF-IPCountry",
            return_origins="https://app.example",
            smtp_url=mailbox.url,
            mail_from="Kiln & Quiz <hello@shop.example>",
            **more,
        )
        if not database_url:
            start_migrated(folder)
        self.app = create_app(self.settings)
        self.app.testing = True
        with self.app.app_context():
            migrate.upgrade()
            # A run uses more statements than a shop keeps, and would compile each many times.
            db.engine.update_execution_options(compiled_cache={})
            if not database_url:
                sa.event.listen(db.engine, "do_connect", _keep_more_statements)
                sa.event.listen(db.engine, "connect", _skip_waiting_for_the_disk)
        self._sample_rows = self._api_key = None

    def start_afresh(self):
        """Leaves only the sample catalogue and an API key, which it returns.

        They are made once, and copied after that.
        """
        with self.app.app_context():
            with transaction():
                connection = db.session.connection()
                for table in reversed(_TABLES):
                    connection.exec_driver_sql(f"DELETE FROM {table.name}")
                for table, rows in self._sample_rows or ():
                    connection.execute(table.insert(), rows)
            if self._sample_rows is None:
                catalogue.apply(sample())
                self._api_key = api_keys.create("tests")
                found = (
                    (each, db.session.execute(each.select()).mappings().all()) for each in _TABLES
                )
                self._sample_rows = [(table, rows) for table, rows in found if rows]
        return self._api_key

    def __enter__(self):
        return self

    def __exit__(self, *_):
        disconnect(self.app)


class World:
    def __init__(self, rig):
        self.rig, self.app, self.mail = rig, rig.app, rig.mailbox
        self.audited = True

    def connect(self):
        """To an empty Stripe account and an empty mailbox."""
        self.rig.sandbox.reset()
        self.mail.reset()
        self.stripe = StripeSide(self.rig.sandbox)
        self.stripe.courier.post = self.post_event
        self.stripe.switches.subscribed_events = EVENTS  # only those that owners are told to add
        self.configure()

    def __enter__(self):
        self.connect()
        self.set_clock(START)
        self.api = SellersApp(self.app, self.rig.start_afresh())
        return self

    def __exit__(self, *_):
        clock.set_to(None)

    def configure(self, **changes):
        install(self.app, self.rig.settings.model_copy(update=changes))

    def visitor(self, country=None, **more):
        return Visitor(self.app, country, **more)

    def signed_in(self, email="buyer@example.com", **more):
        """A browser in which this buyer has used their emailed link."""
        visitor = self.visitor(**more)
        visitor.fill_in("/account", email=email)
        self.work()
        visitor.fill_in(
            link_in([m for m in self.mail.messages if "your orders" in m["Subject"]][-1])
        )
        return visitor

    def thief(self, victim):
        """Another browser, with a copy of this one's cookie."""
        thief = self.visitor()
        thief.client.set_cookie("holdfirst", victim.cookie("holdfirst").value)
        return thief

    def staff(self, role="owner", email=None):
        """A browser in which a new member of staff has signed in."""
        email = email or f"{role}@shop.example"
        with self.app.app_context():
            team.add(email, Role(role), COMMAND_LINE, password=PASSWORD)
        browser = self.visitor()
        browser.press(
            browser.get("/staff/login"),
            "form .primary",
            email=email,
            password=PASSWORD,
            follow=False,
        )
        return browser

    def post_event(self, payload, headers):
        return (
            self.app.test_client()
            .post("/webhooks/stripe", data=payload, headers=headers)
            .status_code
        )

    def load(self, document):
        with self.app.app_context():
            return catalogue.apply(document)

    def turn_parity_on(self, **entry):
        return self.load({"parity": {"home": "GB", "max_discount": 60} | entry}).catalogue

    def set_capacity(self, capacity):
        document = sample()
        document["products"]["wheel-taster"]["dates"][0]["capacity"] = capacity
        self.load(document)

    def set_clock(self, moment):
        clock.set_to(moment)
        self.stripe.account.stopped_at = moment.timestamp()
        self.stripe.account.run_timers()

    def skip(self, seconds):
        """Time passes with the worker stopped."""
        self.set_clock(clock.now() + timedelta(seconds=seconds))

    def wait(self, seconds):
        """Time passes, and then the worker gets a turn."""
        self.skip(seconds)
        self.work()

    def work(self):
        for task in (worker.renew_leases, *worker.TASKS):
            with self.app.app_context():
                task()

    def finish(self):
        """Deliver every event and run every job that is due."""
        self.stripe.deliver_events()
        self.work()
        self.stripe.deliver_events()

    def buy(self, *items, card=UK, **body):
        """A paid order, with the URL of the page that it was paid on as `page`."""
        order = self.api.checkout(*items, **body)
        self.stripe.pay(order["checkout_url"], card, method=body.get("method", "card"))
        self.finish()
        return self.api.order(order) | {"page": order["checkout_url"]}

    def order_at(self, url):
        """The order that a Stripe page is for."""
        return self.api.order({"id": self.stripe.session(url)["client_reference_id"]})

    def sql(self, statement, **values):
        with self.app.app_context(), transaction():
            result = db.session.execute(sa.text(statement), values)
            return [tuple(row) for row in result] if result.returns_rows else None

    def credits(self):
        """How many could be spent."""
        rows = self.sql("SELECT balance FROM balances WHERE state = 'open' AND currency IS NULL")
        return sum(left for (left,) in rows)

    def dump(self, but=()):
        tables = (name for name in Order.metadata.tables if name not in but)
        with self.app.app_context():
            read = db.session.connection().exec_driver_sql
            return str(
                [
                    sorted(str(tuple(row)) for row in read(f"SELECT * FROM {name}"))
                    for name in tables
                ]
            )

    def concerns(self):
        with self.app.app_context():
            return [concern.kind for concern in order_concerns.find()]

    @contextmanager
    def statements(self):
        """Collects the SQL that is run meanwhile."""
        seen = []

        def note(_connection, _cursor, statement, *_):
            seen.append(statement)

        with self.app.app_context():
            engine = db.engine
        sa.event.listen(engine, "before_cursor_execute", note)
        yield seen
        sa.event.remove(engine, "before_cursor_execute", note)

    def audit(self, *, stripe=False):
        with self.app.app_context():
            return [
                str(found)
                for found in audit.breaches() + (audit_stripe.breaches() if stripe else [])
            ]
