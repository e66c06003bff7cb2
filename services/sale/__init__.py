"""From checkout to pass. Read in this order: checkout, placing, pages, settle, fulfil."""
