"""The record of fires, and what people read and decide about them."""
