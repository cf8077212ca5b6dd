"""The pipeline and its stages, and the tasks that ingest, publish, search and maintain a store."""
