"""What is kept of a catalogue, real or simulated, and how two are compared."""
