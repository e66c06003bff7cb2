"""An order before it is paid: price it, place it, change it or cancel it."""
