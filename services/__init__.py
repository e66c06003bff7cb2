"""Use cases.

A function either opens its own transactions, or says that it needs "a locked order" and runs inside
its caller's `orders.locked(...)`. Only the first kind ever calls Stripe.
"""
