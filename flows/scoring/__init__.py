"""Scoring detections: for the table of scored detections, and on demand."""
