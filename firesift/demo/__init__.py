"""A simulated region, and loopback stand-ins for the outside services."""
