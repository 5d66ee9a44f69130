"""Images to catalogues, for real and simulated tiles alike."""
