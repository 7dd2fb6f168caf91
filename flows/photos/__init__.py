"""From photos to layers, alerts and the map."""
