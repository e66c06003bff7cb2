"""Money in and out.

Read a payment in this order: `sessions` opens Stripe's page, `stripe_events` hears that it was
paid, `settle` decides whether to keep the money and captures it, and `fulfil` makes the sale.
`sweep` does the same if an event is lost. Money goes back through `returns`, `refunds` and
`refund_sync`.
"""
