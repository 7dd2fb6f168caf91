"""The fire danger jobs: the index, its daily layer, and its models."""
