"""Models that find fire in a photo."""
