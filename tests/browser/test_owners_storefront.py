"""The owner's pages for pictures, order and translations, with scripts and by keyboard."""
