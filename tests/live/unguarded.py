"""The shop with its guard against overselling taken away: the control for the race tests."""

import sys
import time
from pathlib import Path

import sqlalchemy as sa

sys.path.insert(0, str(Path(__file__).parents[2]))

import launcher
from models import ClassDate
from models.database import db, rows_changed
from services.grants import seats


def read_then_write(date_id, wanted, _claim):
    date = db.session.get_one(ClassDate, date_id, populate_existing=True)
    if date.taken + wanted > date.capacity:
        raise seats.DateFull(date_id)
    time.sleep(0.005)
    rows_changed(
        sa.update(ClassDate).where(ClassDate.id == date_id).values(taken=date.taken + wanted)
    )


@sa.event.listens_for(sa.Engine, "before_cursor_execute", retval=True)
def without_sqlites_write_lock(_connection, _cursor, statement, parameters, *_):
    return "SELECT 1" if statement == "BEGIN IMMEDIATE" else statement, parameters


seats._take = read_then_write
launcher.main()
