def estimate_cost(): pass
