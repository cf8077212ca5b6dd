"""Model downloads, devices and numeric precision."""
