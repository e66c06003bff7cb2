from models.database import transaction
from services.customers import customers

THREE_PACK = {"product": "three-pack"}
ANN, OLD = "ann@example.com", "old@example.com"
NEWS = "/staff/news/numerical-pack"


def bring_in_people(world, names):
    """With no order, as an import makes them."""
    with world.app.app_context(), transaction():
        customers.create_imported(names)


def page_of(world, email):
    [(number,)] = world.sql("SELECT id FROM customers WHERE email = :email", email=email)
    return f"/staff/customers/{number}"


def newest_pack(world):
    """Its page, and its code."""
    number, code = world.sql(
        "SELECT balances.id, code FROM balances JOIN grants ON grants.id = grant_id "
        "WHERE currency IS NULL ORDER BY balances.id"
    )[-1]
    return f"/staff/credits/{number}", code


def merge(world, staff, old=OLD, kept=ANN, **more):
    return staff.fill_in(f"{page_of(world, kept)}/merge", email=old, **more)
