"""Discovery and parsing of input files, URLs and buckets."""
