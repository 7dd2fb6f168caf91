"""A night: `stages.py` lists its stages, and `driver.py` runs them."""
