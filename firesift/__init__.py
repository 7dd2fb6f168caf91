"""firesift tells wildfires from other hot spots in satellite detections."""
