"""The details that a buyer gives for an invoice, in the cart or afterwards."""

from blueprints import fields, forms
from rules.billing import Billing


class BillingForm(forms.Form):
    company = fields.Text("Company")
    address = fields.PostalAddress("Billing address")
    vat_number = fields.VatNumber("VAT number")

    def billing(self) -> Billing | None:
        return Billing(self.company.data, self.address.data, self.vat_number.data).if_given()
