"""Small data files, installed as `ufigsim.catalogs`. README.md credits them."""
