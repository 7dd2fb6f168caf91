"""Fetching the geostationary satellites' scans, and raising fires from them."""
