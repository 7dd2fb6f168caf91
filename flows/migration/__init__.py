"""Bringing older workspaces to the current format. No other code knows older formats."""
