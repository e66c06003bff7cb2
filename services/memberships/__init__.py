"""Renew memberships, and change them.

A renewal starts in `renewals`, which asks `timetable` what is due, places the period's order with
`period_orders`, and has `payments.charges` charge the saved card. From there it is settled and
fulfilled like any purchase, and `grants.periods` extends the membership.
"""
