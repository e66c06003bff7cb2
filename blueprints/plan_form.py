"""The choice of a membership's next plan, for its member and for staff."""

from blueprints import fields, forms
from models import Membership
from rules.card_check import which_cards
from rules.errors import invalid
from rules.plans import Plan
from services.grants import member_terms
from services.memberships import plan_changes


class PlanForm(forms.Form):
    plan = fields.Radios("Change to")

    def __init__(self, membership: Membership) -> None:
        super().__init__()
        # A plan is named by all its terms, so a stale page cannot agree to a new price.
        self._plans = {forms.version_of(each): each for each in plan_changes.options(membership)}
        self.plan.choices = {key: _label(each, membership) for key, each in self._plans.items()}
        self._plans[forms.version_of(membership.coming_plan)] = membership.coming_plan

    def chosen(self) -> Plan:
        if self.plan.data not in self._plans:
            changed = "That plan or its price has changed. " * bool(self.plan.data)
            raise invalid("plan", f"{changed}Choose one of these.")
        return self._plans[self.plan.data]


def _label(plan: Plan, membership: Membership) -> str:
    cards = "any card" if membership.card_countries else ""
    if plan.required_countries:
        cards = which_cards(plan.region, plan.card_countries)
    gives = member_terms.what_it_gives(member_terms.product_for(plan))
    is_their_own = plan == membership.unchanged_plan_from(membership.renews_at)
    name = "Stay on " * is_their_own + member_terms.name_of(plan)
    price = member_terms.price_of(plan) + (cards and f", with {cards}")
    return f"{name}: {price}.{gives and f' {gives}.'}"
