import pytest

from nutgraf.config import Settings, read_overrides
from nutgraf.errors import SettingsError


def test_read_overrides_prefers_options_then_file_then_preset(tmp_path):
    config_path = tmp_path / "settings.toml"
    config_path.write_text(
        '\ufeffmethod = "fuzzy"\nwords = 50\n[weigh]\nkeyphrases = 7\n[rank]\nrules = "r"'
    )
    settings = Settings.from_overrides(read_overrides(config_path, words=60, method=None))
    assert (settings.words, settings.weigh.keyphrases, settings.weigh.concepts) == (
        60,
        7,
        "keyphrases",
    )
    assert settings.rank.rules == tmp_path / "r"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"cluster": {"treshold": 1}}, "Unknown setting cluster.treshold.* threshold"),
        ({"words": 0}, "words = 0"),
        ({"method": "best"}, "'brief', 'quick'"),
        ({"timezone": "Mars"}, "IANA"),
        ({"select": 3}, "select = 3"),
    ],
)
def test_from_overrides_names_invalid_setting(overrides, message):
    with pytest.raises(SettingsError, match=message):
        Settings.from_overrides(overrides)
