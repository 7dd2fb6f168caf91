"""What surrounds a detection. `sources.py` lists the sources."""
