"""Where the parameters of draws come from."""
