"""PG-MMR (Lebanoff, Song and Liu, 2018): a single-document generator with MMR attention masks."""
