"""The choice of a membership's next plan, for its member and for staff."""

from blueprints import fields, forms
from models import Membership
from rules.card_check import which_cards
from rules.errors import invalid
from rules.language import gettext, lazy_gettext
from rules.plans import Plan
from services.grants import member_terms
from services.memberships import plan_changes


class PlanForm(forms.Form):
    plan = fields.Radios(lazy_gettext("Change to"))

    def __init__(self, membership: Membership) -> None:
        super().__init__()
        # A choice's value is a digest of all the plan's terms, so a stale page cannot agree to a
        # new price.
        self._plans = {forms.version_of(each): each for each in plan_changes.options(membership)}
        self.plan.choices = {key: _label(each, membership) for key, each in self._plans.items()}
        self._plans[forms.version_of(membership.coming_plan)] = membership.coming_plan

    def chosen(self) -> Plan:
        if not self.plan.data:
            raise invalid("plan", gettext("Choose one of these."))
        if self.plan.data not in self._plans:
            raise invalid(
                "plan", gettext("That plan or its price has changed. Choose one of these.")
            )
        return self._plans[self.plan.data]


def _label(plan: Plan, membership: Membership) -> str:
    name, price = member_terms.name_of(plan), member_terms.price_of(plan)
    if plan.required_countries:
        cards = which_cards(plan.region, plan.card_countries)
        # Translators: as in "₹500 a month, with a card issued in India".
        price = gettext("%(price)s, with %(cards)s", price=price, cards=cards)
    elif membership.card_countries:
        price = gettext("%(price)s, with any card", price=price)
    if plan == membership.unchanged_plan_from(membership.renews_at):
        label = gettext("Stay on %(plan)s: %(price)s.", plan=name, price=price)
    else:
        label = gettext("%(plan)s: %(price)s.", plan=name, price=price)
    gives = member_terms.what_it_gives(member_terms.product_for(plan))
    return " ".join([label, gettext("%(text)s.", text=gives)]) if gives else label
