"""The levels that `forward_ad` and `func` push, and what each does with an op."""
