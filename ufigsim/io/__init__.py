"""Files, in the forms that users bring them."""
