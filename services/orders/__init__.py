"""An order before its money: priced, placed, changed or cancelled."""
