"""What is known of a fire beyond its pixels. `listed.py` lists the facts."""
