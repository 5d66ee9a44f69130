"""Pictures for inspecting tiles."""
