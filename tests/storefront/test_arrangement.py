"""The owner groups products, and puts them in order."""

from services.catalogue import catalogue
from tests.support.world import sample

ORDER = "/staff/catalogue/order"
ODD = "Tests / <drills> & more?"


def edit(slug):
    return f"/staff/catalogue/products/{slug}/edit"


def products(world):
    with world.app.app_context():
        return catalogue.current().products


def group(world, **groups):
    document = sample()
    for slug, name in groups.items():
        document["products"][f"{slug}-pack"]["group"] = name
    world.load(document)


def test_the_product_form_has_a_group_a_note_and_a_preview_of_its_markdown(world):
    group(world, verbal=ODD)
    owner = world.staff()
    page = owner.get(edit("wheel"))
    assert [each["value"] for each in page.html.select("#groups option")] == [ODD]
    typed = {"description": "**Clay** <script>", "what_to_bring": "- An apron", "group": "Pottery"}
    action, fields = page.form_for("#entry .primary")
    preview = owner.request(
        "POST", action, data=fields.to_dict() | typed | {"once": ""}, headers={"HX-Request": "true"}
    )
    assert preview.all("#preview .prose :is(p, strong, li)") == ["Clay <script>", "Clay", "An apron"]
    assert products(world)["wheel"].group == ""
    owner.press(page, "#entry .primary", **typed)
    assert typed.items() <= vars(products(world)["wheel"]).items()
    assert not owner.get(edit("verbal-pack")).html.select("#what_to_bring")


def test_products_and_groups_move_once_however_often_a_stale_tab_asks(world):
    group(world, numerical=ODD, verbal=ODD)
    owner, others = world.staff(), [slug for slug, it in products(world).items() if not it.group]
    for tab in [owner.get(ORDER) for _ in range(2)]:
        owner.press(tab, "#product-numerical-pack-move-2")
        owner.press(tab, f"[aria-label='Down: the group {ODD}']")
        assert list(products(world)) == [*others, "verbal-pack", "numerical-pack"]
    assert owner.get(ORDER).all("main h2") == ["In no group", ODD]
    owner.fill_in(edit("wheel"), "#entry .primary", price="50")
    home = world.visitor().get("/pricing").text
    names = [products(world)[slug].name for slug in ("verbal-pack", "numerical-pack")]
    assert home.index(ODD) < home.index(names[0]) < home.index(names[1])


def test_nothing_moves_if_the_groups_have_changed_meanwhile(world):
    group(world, numerical="Tests", verbal="Tests")
    tab = (owner := world.staff()).get(ORDER)
    group(world, numerical="Numbers", verbal="Words")
    before = list(products(world))
    for button in ("#product-verbal-pack-move-1", "[aria-label='Down: the group Tests']"):
        assert "nothing is moved" in owner.press(tab, button).text_of("#toasts")
    assert list(products(world)) == before
