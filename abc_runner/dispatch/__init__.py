"""Handing draws to local processes or MPI ranks."""
