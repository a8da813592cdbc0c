"""A season's results, from the store to the formats that breeders use."""
