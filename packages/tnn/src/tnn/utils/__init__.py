"""Tools that work on parameters and whole modules."""
