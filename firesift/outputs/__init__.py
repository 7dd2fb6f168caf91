"""Layers, the map, reports and GIS feeds. They are written, and never read back."""
