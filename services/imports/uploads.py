"""A booking file in the dashboard: kept while staff look at its preview, then imported by a job."""

from collections.abc import Mapping
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from gateways.sheet_reader import read_sheets
from models import ClassDate, Job, Upload
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from rules.actors import Actor, staff_actor
from rules.booking_columns import Table, find_table
from rules.errors import NotFound, ShopError
from rules.text import NAME_LENGTH, one_line
from services import jobs
from services.imports import imports

# A file is full of names, so it is kept no longer than a preview needs.
_KEPT_FOR = timedelta(days=1)
# Of the bar. The rest is saving, which is one transaction and so cannot report.
_READING = 70


def receive(date: ClassDate, name: str, content: bytes, actor: Actor) -> Upload:
    find_table(read_sheets(content))
    upload = Upload(
        date_id=date.id,
        name=one_line(name)[:NAME_LENGTH],
        content=content,
        by=actor.name,
        created_at=clock.now(),
    )
    with transaction():
        db.session.add(upload)
    return upload


def get(upload_id: int) -> Upload:
    if (upload := db.session.get(Upload, upload_id)) is None:
        raise NotFound("That file is no longer kept. Upload it again.")
    return upload


def table_of(upload: Upload) -> Table:
    return find_table(read_sheets(upload.content or b""))


def start(upload: Upload, columns: Mapping[str, int] | None, actor: Actor) -> None:
    with transaction():
        if upload.progress is None:
            upload.progress, upload.by = 0, actor.name
            jobs.enqueue(
                JobKind.IMPORT,
                upload.id,
                occasion=upload.created_at.isoformat(),
                details={"columns": columns},
            )


def run(job: Job) -> None:
    upload = db.session.get(Upload, job.subject_id)
    if upload is None or upload.outcome:
        return

    def report(share: float) -> None:
        with transaction():
            upload.progress = int(share * _READING)

    try:
        planned = imports.plan(upload.date, table_of(upload), job.details["columns"], report)
        report(1)
        outcome, succeeded = (
            f"Imported {imports.carry_out(planned, staff_actor(upload.by)).summary}.",
            True,
        )
    except ShopError as error:
        outcome, succeeded = f"Nothing was imported. {error}", False
    with transaction():
        upload.outcome, upload.succeeded, upload.content = outcome, succeeded, None


def forget_old() -> None:
    with transaction():
        rows_changed(sa.delete(Upload).where(Upload.created_at < clock.now() - _KEPT_FOR))
