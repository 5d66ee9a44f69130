"""Whatever yields a truth table."""
