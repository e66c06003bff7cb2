"""The trial sale, started from the dashboard. It is a job, since it can take a minute."""

from typing import cast

import sqlalchemy as sa

from models import Job, Shop
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from rules.errors import Invalid, NotSetUp
from services import jobs
from services.upkeep import trial_sale
from services.upkeep.doctor import Finding, Level


def start() -> None:
    trial_sale.pages_to_try()
    with transaction():
        if jobs.enqueue_unless_waiting(JobKind.TRIAL_SALE):
            _write({})


def is_running() -> bool:
    return jobs.any_waiting(JobKind.TRIAL_SALE)


def findings() -> dict[str, Finding]:
    rows = db.session.scalar(sa.select(Shop.trial_findings)) or []
    return {name: Finding(cast(Level, level), text) for name, level, text in rows}


def has_passed() -> bool:
    found = findings()
    return trial_sale.LAST_STEP in found and all(each.level != "fault" for each in found.values())


def run(_job: Job) -> None:
    found: dict[str, Finding] = {}
    try:
        for name, finding in trial_sale.run():
            found[name] = finding
            with transaction():
                _write(found)
    except (Invalid, NotSetUp) as error:
        # The key or the catalogue has changed since it was asked for.
        with transaction():
            _write(found | {"Trial sale": Finding("fault", str(error))})


def _write(found: dict[str, Finding]) -> None:
    rows = [[name, each.level, each.text] for name, each in found.items()]
    rows_changed(sa.update(Shop).values(trial_findings=rows))
