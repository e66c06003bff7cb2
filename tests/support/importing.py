from commands.questions import answers_from
from rules.actors import COMMAND_LINE
from rules.importing.booking_layout import BOOKINGS
from rules.importing.tables import find_table
from rules.sheets import read_sheets
from services.catalogue import dates
from services.imports import imports


def read(content, **options):
    """With answers as the command's options give them."""
    content = content.encode() if isinstance(content, str) else content
    table = find_table(read_sheets(content), BOOKINGS)
    return table, answers_from(table, **options)


def preview(world, content, ref="wheel-march", **answers):
    with world.app.app_context():
        return imports.plan(dates.get(ref), *read(content, **answers))


def bring_in(world, content, ref="wheel-march", **answers):
    with world.app.app_context():
        planned = imports.plan(dates.get(ref), *read(content, **answers))
        return imports.carry_out(planned, COMMAND_LINE)
