"""The authors' release: its files, emulators and bands."""
