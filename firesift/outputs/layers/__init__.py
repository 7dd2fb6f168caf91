"""Layers for GIS tools. `layers.py` lists them."""
