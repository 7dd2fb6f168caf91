"""What people are told, and its delivery."""
