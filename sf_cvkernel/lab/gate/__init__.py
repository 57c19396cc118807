"""The measurement-induced gate of Anai et al.: plan a run, test its records, find its kernel."""
