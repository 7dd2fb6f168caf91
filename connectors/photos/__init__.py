"""Photos, video and flight logs."""
