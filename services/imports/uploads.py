"""A file in the dashboard: kept while staff look at its preview, then imported by a job."""

from gateways import clock
from gateways.sheet_reader import read_sheets
from models import ClassDate, Job, Upload
from models.database import db, transaction
from models.jobs import JobKind
from rules.actors import Actor, staff_actor
from rules.errors import Invalid, NotFound, ShopError
from rules.importing.booking_layout import BOOKINGS
from rules.importing.columns import columns_of
from rules.importing.customer_layout import customer_layout
from rules.importing.layout import Answers, Layout
from rules.importing.tables import find_table
from rules.text import NAME_LENGTH, one_line
from services import jobs
from services.catalogue import catalogue
from services.imports import customer_imports, imports

# The percentage of the progress bar that is for reading. The rest is for saving.
_READING = 50
_RESUMED = "It was interrupted, and these figures leave out what it had saved by then. "

Plan = imports.Plan | customer_imports.Plan


def layout_for(date: ClassDate | None) -> Layout:
    """A file that is for no date is one of customers."""
    return BOOKINGS if date else customer_layout(catalogue.current())


def receive(date: ClassDate | None, name: str, content: bytes, actor: Actor) -> Upload:
    # Raises if it is unreadable.
    columns_of(find_table(read_sheets(content), layout_for(date)), Answers())
    upload = Upload(
        date_id=date.id if date else None,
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


def plan(upload: Upload, progress: imports.Progress = lambda _: None) -> Plan:
    table = find_table(read_sheets(upload.content or b""), layout_for(upload.date))
    answers = Answers.model_validate(upload.answers or {})
    if upload.date:
        return imports.plan(upload.date, table, answers, progress)
    return customer_imports.plan(table, answers, progress)


def add_answers(upload: Upload, more: Answers) -> None:
    with transaction():
        db.session.refresh(upload, with_for_update=True)
        if upload.progress is None:
            answers = Answers.model_validate(upload.answers or {})
            answers.columns |= more.columns
            answers.rows |= more.rows
            for role, values in more.values.items():
                answers.values.setdefault(role, {}).update(values)
            upload.answers = answers.model_dump(mode="json")


def start(upload: Upload, shown: str, actor: Actor) -> None:
    """`shown` is the fingerprint of the plan that staff agreed to."""
    with transaction():
        if upload.progress is None:
            upload.progress, upload.by = 0, actor.name
            occasion = upload.created_at.isoformat()
            jobs.enqueue(JobKind.IMPORT, upload.id, occasion=occasion, details={"shown": shown})


def run(job: Job) -> None:
    upload = db.session.get(Upload, job.subject_id)
    if upload is None or upload.outcome:
        return
    was_cut_short = upload.date_id is None and job.tries > 1

    def report(share: float, start: int = 0, end: int = _READING) -> None:
        with transaction():
            upload.progress = start + int(share * (end - start))

    def end(outcome: str, *, succeeded: bool) -> None:
        upload.outcome, upload.succeeded = outcome, succeeded
        upload.content = upload.answers = None

    try:
        planned = plan(upload, report)
        if planned.fingerprint != job.details.get("shown"):
            what = "date's bookings" if upload.date else "shop's products or customers"
            raise Invalid(f"The {what} have changed since the preview. Upload it again.")
        report(1)
        actor = staff_actor(upload.by)
        if isinstance(planned, imports.Plan):
            imports.carry_out(
                planned, actor, then=lambda done: end(f"Imported {done.summary}.", succeeded=True)
            )
        else:
            said = customer_imports.carry_out(planned, actor, lambda it: report(it, _READING, 100))
            with transaction():
                end(f"{_RESUMED}{said}" if was_cut_short else said, succeeded=True)
    except ShopError as error:
        with transaction():
            nothing = "Nothing more" if was_cut_short else "Nothing"
            end(f"{nothing} was imported. {error}", succeeded=False)
