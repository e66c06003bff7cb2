from rules.actors import COMMAND_LINE
from rules.booking_columns import find_table
from rules.sheets import read_sheets
from services.catalogue import dates
from services.imports import imports


def bring_in(world, content, ref="wheel-march"):
    with world.app.app_context():
        table = find_table(read_sheets(content.encode() if isinstance(content, str) else content))
        return imports.carry_out(imports.plan(dates.get(ref), table), COMMAND_LINE)
