"""Use cases, on the floors that docs/architecture.md describes.

A function either opens its own transactions, or runs inside its caller's: then it takes a
`LockedOrder`, or says that it needs a transaction. Only the first kind ever calls Stripe.
"""
