"""What a line gives, and the seats, codes and balances that an order draws on."""
