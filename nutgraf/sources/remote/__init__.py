"""Remote sources: HTTP URLs and S3 buckets."""
