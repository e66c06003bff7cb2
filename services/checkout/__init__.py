"""Where an order meets its payment: a buyer's checkout, and bookings made by staff."""
