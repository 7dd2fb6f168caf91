"""From the hot pixels of geostationary scans to spots, and which of those are fires."""
