"""NASA FIRMS: its downloads and its web service."""
