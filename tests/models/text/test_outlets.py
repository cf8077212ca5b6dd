import pytest

from nutgraf.models.text.outlets import strip_outlet_suffix


@pytest.mark.parametrize(
    ("suffix", "source", "url"),
    [
        (" - BBC News", None, None),
        (" | World news | The Guardian", None, None),
        (" – Le Monde", "Le Monde", None),
        (" - Politico", None, "https://www.politico.eu/a"),
        (" - NBC.com", None, None),
    ],
)
def test_strip_outlet_suffix_removes_outlet_name(suffix, source, url):
    assert strip_outlet_suffix(f"Storm closes port{suffix}", source, url) == "Storm closes port"


@pytest.mark.parametrize("suffix", ["police", "Nine Dead", "but the News is good"])
def test_strip_outlet_suffix_keeps_other_suffixes(suffix):
    assert strip_outlet_suffix(f"Storm closes port - {suffix}", "Alby Herald", None).endswith(
        suffix
    )
