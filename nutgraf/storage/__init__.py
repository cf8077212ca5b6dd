"""The store: its layout, table schemas, file formats and backends."""
