"""A run: the real data, measured once, and the draws that face them."""
