"""Self-contained HTML reports on models."""
