from click.testing import CliRunner

from commands import holdfirst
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


CUSTOMER_COLUMNS = "Email,Name,Product,Credits,Expires,Gift balance"


def customers_file(*rows):
    return "\n".join([CUSTOMER_COLUMNS, *rows]).encode()


def import_customers(world, content, *options):
    """Runs the command, and gives what it printed."""
    arguments = ["import", "customers", "-", *options]
    result = CliRunner().invoke(
        holdfirst, arguments, content, obj=lambda _: world.app, catch_exceptions=False
    )
    assert result.exit_code == ("Nothing was imported" in result.output), result.output
    return result.output


def holdings(world):
    """Of each imported line: whose, its product, its kind of grant and what it has left."""
    rows = world.sql(
        "SELECT email, slug, grants.kind, balance FROM orders "
        "JOIN lines ON order_id = orders.id JOIN products ON products.id = product_id "
        "JOIN grants ON line_id = lines.id LEFT JOIN balances ON grant_id = grants.id "
        "WHERE channel = 'import'"
    )
    return sorted((email.partition("@")[0], *rest) for email, *rest in rows)
