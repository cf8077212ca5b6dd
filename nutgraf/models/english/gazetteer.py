"""The gazetteer of towns, which benchmarks/make_towns.py generates from GeoNames."""

from nutgraf.config import DATA_DIRECTORY

# After a header line, each line has a country or US state, a tab and space-separated towns.
TOWNS_PATH = DATA_DIRECTORY / "towns.tsv"
