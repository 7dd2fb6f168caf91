"""The workspace's models, and what they need to answer."""
