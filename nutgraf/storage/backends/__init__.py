"""File access: the disk and S3 backends of a store, and local scratch directories."""
