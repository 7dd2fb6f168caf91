"""The published lists of flares and volcanoes: those at hand, and fetching them."""
