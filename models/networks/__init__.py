"""The neural networks and their training loop. Only training imports them."""
