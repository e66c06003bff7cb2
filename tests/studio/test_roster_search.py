from tests.support.clients import seats


def test_a_short_name_is_not_found_inside_a_strangers_pass(world):
    world.buy(seats(), name="Bob")
    world.sql("UPDATE grants SET code = 'KMAXT-7HANS' WHERE code IS NOT NULL")
    staff = world.staff()

    def finds(search):
        return "Bob" in staff.get(f"/staff/dates/wheel-march/roster?q={search}").text

    assert [finds(each) for each in ("hans", "kmaxt", "t-7", "bob")] == [False, True, True, True]
