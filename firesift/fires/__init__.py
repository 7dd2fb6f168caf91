"""The record of fires, what people decide about them, and the facts of each."""
