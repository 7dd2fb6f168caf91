"""Pages and tables on the record of fires, for people who decide."""
