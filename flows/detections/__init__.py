"""Pulling, selecting and tracking detections."""
