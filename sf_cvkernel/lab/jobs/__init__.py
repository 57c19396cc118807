"""Any circuit on a device that detects photons: jobs out, and their shots in."""
