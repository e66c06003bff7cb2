"""Keep carts, and join an order to its payment, for a buyer or for staff.

A purchase starts in `checkout.for_visitor`. It prices the cart (`orders.quotes`), places the order
(`new_orders`, then `orders.placing`), and `checkout.pay` then sends the buyer to Stripe. The story
goes on in `services.payments`.
"""
