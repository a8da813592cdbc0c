"""The three networks and everything that trains them."""
