"""Pulling detections from FIRMS, and summarising those that are stored."""
