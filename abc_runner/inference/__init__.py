"""From stored draws to a posterior, and whether to believe it."""
