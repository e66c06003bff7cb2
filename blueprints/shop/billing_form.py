"""The details that a buyer gives for an invoice, in the cart or afterwards."""

from blueprints import fields, forms
from rules.billing import Billing
from rules.language import lazy_gettext


class BillingForm(forms.Form):
    company = fields.Text(lazy_gettext("Company"))
    address = fields.PostalAddress(lazy_gettext("Billing address"))
    vat_number = fields.VatNumber(lazy_gettext("VAT number"))

    def billing(self) -> Billing | None:
        return Billing(self.company.data, self.address.data, self.vat_number.data).if_given()
