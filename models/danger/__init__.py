"""Models of fire danger, learnt from tables of days."""
