"""The map: one HTML file, which opens with no network."""
