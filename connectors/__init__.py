"""Clients for outside services, and readers of their files."""
