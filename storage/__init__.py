"""The workspace. No other code knows where things lie in it."""
