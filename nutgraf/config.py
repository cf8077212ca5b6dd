"""Typed settings. A method is a preset of settings; each stage receives only its section."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from nutgraf.errors import SettingsError

Method = Literal["brief", "quick", "coverage", "fuzzy", "pgmmr", "lead", "mmr", "centroid", "icsi"]
Defuzzification = Literal["mean_of_maxima", "centroid"]
Antecedent = Literal[
    "title_similarity", "description_similarity", "key_score", "position", "length"
]
Precision = Literal["auto", "float32", "half", "int8"]
_PRECISION_DESCRIPTION = "Numeric precision; `auto` is half on CUDA and int8 on an x86 CPU."
Device = Literal["auto", "cpu", "cuda"]
Overrides = Mapping[str, object]
"""A subset of the settings, nested as in a TOML file and not yet validated."""

DATA_DIRECTORY = Path(__file__).parent / "data"
MAX_FUTURE_DAYS = 30  # An article dated further in the future is rejected.
_FILE_SETTINGS = (("weigh", "model"), ("rank", "rules"))


def compute_digest(*parts: object) -> str:
    """Return a stable 128-bit digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def compute_file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error


def _validate_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, OSError, ValueError):
        raise ValueError("expected an IANA time zone, such as Europe/Paris") from None


# Absolute, so that a later run that inherits the setting can use any working directory.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class SettingsSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class GroupSettings(SettingsSection):
    threshold: float = Field(
        0.38,
        gt=0,
        le=1,
        description="Minimum similarity within a topic; a higher value gives smaller topics.",
    )


class ThreadSettings(SettingsSection):
    days: int = Field(
        7, ge=0, le=366, description="Number of earlier days searched for a topic's thread."
    )
    threshold: float = Field(
        0.2,
        gt=0,
        le=1,
        description="Minimum similarity to an earlier topic to continue its thread.",
    )


class WeighSettings(SettingsSection):
    concepts: Literal["learned", "keyphrases", "bigrams", "none"] = Field(
        "learned", description="Type of the concepts that the summary should cover."
    )
    model: AbsolutePath | None = Field(
        None, description="Concept weight model written by `nutgraf train weights`."
    )
    unigram_share: float = Field(
        0.25, ge=0, description="Weight of a unigram concept relative to a bigram."
    )
    keyphrases: int = Field(
        0, ge=0, description="Number of RAKE keyphrases kept (N in the fuzzy paper); 0 keeps all."
    )


class ShortlistSettings(SettingsSection):
    sentences: int = Field(
        30,
        ge=0,
        description="Sentences shortlisted per 125 summary words, rounded up; 0 keeps all.",
    )


class ResolveSettings(SettingsSection):
    edit: bool = Field(
        True, description="Exclude sentences that are unreadable out of context, and edit the rest."
    )
    pronouns: Literal["keep", "sure", "all"] = Field(
        "sure",
        description="Pronouns to replace with their referents; `all` is the abstractive variant.",
    )
    trim: bool = Field(True, description="Add compressed variants of sentences as candidates.")
    parser: str = Field("en_core_web_sm", description="Name or directory of a spaCy model.")

    @property
    def needs_parser(self) -> bool:
        return self.pronouns != "keep" or self.trim


class EmbedSettings(SettingsSection):
    model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        description="Name, short name or directory of a sentence-transformers model, or `tfidf` "
        "for no model. The query and document prompts in its configuration are applied.",
    )
    judge: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        description="Cross-encoder that checks whether the articles retrieved by `ask` answer "
        "the question; empty disables it. Not used with `tfidf`.",
    )
    device: Device = Field("auto", description="Device of the embedding model.")
    precision: Precision = Field("auto", description=_PRECISION_DESCRIPTION)


class RankSettings(SettingsSection):
    rankers: tuple[Literal["fuzzy", "textrank", "centroid", "lead"], ...] = Field(
        ("fuzzy", "textrank"), description="Sentence rankers, whose scores are summed."
    )
    rules: AbsolutePath | None = Field(None, description="File of custom fuzzy sets and rules.")
    without: tuple[Antecedent, ...] = Field(
        (), max_length=4, description="Antecedents to remove from the fuzzy rules."
    )
    defuzzification: Defuzzification = Field(
        "mean_of_maxima", description="How the fuzzy output set is reduced to a rank."
    )


class ClusterSettings(SettingsSection):
    threshold: float = Field(
        0.62,
        ge=0,
        le=1,
        description="Minimum similarity within a sentence cluster (λ in the fuzzy paper).",
    )


class SelectSettings(SettingsSection):
    strategy: Literal["passages", "ilp", "one_per_cluster", "top_rank", "mmr"] = Field(
        "passages",
        description="Selection algorithm; all but `passages` select individual sentences.",
    )
    min_sentence_words: int = Field(
        3, ge=0, description="Minimum words in a selected sentence (l in the fuzzy paper)."
    )
    concept_weight: float = Field(
        1.0, ge=0, description="Weight of concept coverage in the objective."
    )
    rank_weight: float = Field(0.04, ge=0, description="Weight of each ranker in the objective.")
    length_power: float = Field(
        1.0,
        ge=0,
        le=2,
        description="Exponent of the word count by which a sentence's rank score is multiplied.",
    )
    most_overlap: float = Field(
        0.45,
        ge=0,
        le=1,
        description="With `resolve.edit`, the maximum word overlap between two selected sentences.",
    )
    work_limit: float = Field(1.0, gt=0, description="Deterministic time limit of the solver.")


class GenerateSettings(SettingsSection):
    generator: str = Field(
        "",
        description="`pointer`, a pointer checkpoint, or the name or directory of a Hugging Face "
        "model; empty disables generation.",
    )
    importance: Literal["chain", "cosine", "summrec"] = Field(
        "chain", description="Source of the sentence importance scores in MMR."
    )
    k: int = Field(
        1, ge=1, description="Number of source sentences left unmasked (K in the PG-MMR paper)."
    )
    balance: float = Field(
        0.6,
        gt=0,
        le=1,
        description="Weight of importance against redundancy in MMR (λ in the PG-MMR paper).",
    )
    reweight: bool = Field(
        False, description="Reweight attention by MMR score (Eq. 9) in addition to masking it."
    )
    beams: int = Field(1, ge=1, description="Width of the beam search.")
    device: Device = Field("auto", description="Device of the generator.")
    precision: Precision = Field("auto", description=_PRECISION_DESCRIPTION)


class Settings(SettingsSection):
    method: Method = Field(
        "brief", description="Preset that supplies the defaults of the other settings."
    )
    words: int = Field(
        100, ge=1, le=5000, description="Maximum number of whitespace-separated words in a summary."
    )
    days: int = Field(1, ge=1, le=36_600, description="Number of days that an edition covers.")
    timezone: Annotated[str, AfterValidator(_validate_timezone)] = Field(
        "UTC", description="Time zone of a store's dates; fixed when the store is created."
    )
    min_articles: int = Field(
        1, ge=1, description="Topics with fewer articles are listed but not summarized."
    )
    group: GroupSettings = GroupSettings()
    threads: ThreadSettings = ThreadSettings()
    weigh: WeighSettings = WeighSettings()
    shortlist: ShortlistSettings = ShortlistSettings()
    resolve: ResolveSettings = ResolveSettings()
    embed: EmbedSettings = EmbedSettings()
    rank: RankSettings = RankSettings()
    cluster: ClusterSettings = ClusterSettings()
    select: SelectSettings = SelectSettings()
    generate: GenerateSettings = GenerateSettings()

    @classmethod
    def from_overrides(cls, overrides: Overrides) -> Self:
        """Apply `overrides` to the preset that its `method` key selects."""
        preset = PRESETS.get(str(overrides.get("method", cls().method)), {})
        try:
            settings = cls.model_validate(merge_overrides(preset, overrides))
        except ValidationError as error:
            raise SettingsError("\n".join(map(_format_validation_error, error.errors()))) from None
        _mark_preset_fields_unset(settings, overrides)
        return settings

    def to_overrides(self) -> Overrides:
        """Return the values that were passed to `from_overrides`, validated and as JSON."""
        return self.model_dump(mode="json", exclude_unset=True)

    def to_json_dict(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json")

    def compute_file_digests(self) -> dict[str, dict[str, str]]:
        """Return the digest of each file that a setting refers to, by section and key."""
        return {
            section: {key: compute_file_digest(path)}
            for section, key in _FILE_SETTINGS
            if (path := getattr(getattr(self, section), key))
        }

    def compute_settings_digest(self, file_digests: Overrides | None = None) -> str:
        """Return a digest of the settings, in which file contents replace file paths."""
        digests = self.compute_file_digests() if file_digests is None else file_digests
        return compute_digest(merge_overrides(self.to_json_dict(), digests))


_UNFILTERED_SENTENCES: Overrides = {
    "shortlist": {"sentences": 0},
    "resolve": {"edit": False, "pronouns": "keep", "trim": False},
}
_BASELINE: Overrides = {
    **_UNFILTERED_SENTENCES,
    "weigh": {"concepts": "none"},
    "embed": {"model": "tfidf"},
    "cluster": {"threshold": 0.7},
}
PRESETS: dict[str, Overrides] = {
    "brief": {},
    "quick": {
        "resolve": {"pronouns": "keep", "trim": False},
        "embed": {"model": "tfidf"},
        "cluster": {"threshold": 0.4},
    },
    "coverage": {
        "weigh": {"unigram_share": 0.3},
        "shortlist": {"sentences": 50},
        "cluster": {"threshold": 0.7},
        "resolve": {"edit": False, "pronouns": "keep"},
        "select": {"strategy": "ilp", "min_sentence_words": 6, "rank_weight": 0.0},
    },
    "fuzzy": {
        **_UNFILTERED_SENTENCES,
        "weigh": {"concepts": "keyphrases"},
        "cluster": {"threshold": 0.7},
        "select": {
            "strategy": "ilp",
            "rank_weight": 1.0,
            "concept_weight": 0.5,
            "min_sentence_words": 14,
        },
    },
    "pgmmr": {"generate": {"generator": "facebook/bart-large-cnn"}},
    "lead": {
        **_BASELINE,
        "rank": {"rankers": ["lead"]},
        "select": {"strategy": "top_rank", "min_sentence_words": 0},
    },
    "mmr": {
        **_BASELINE,
        "rank": {"rankers": ["centroid"]},
        "select": {"strategy": "mmr", "min_sentence_words": 8},
    },
    "centroid": {
        **_BASELINE,
        "rank": {"rankers": ["centroid"]},
        "cluster": {"threshold": 0.5},
        "select": {"strategy": "one_per_cluster", "min_sentence_words": 8},
    },
    "icsi": {
        **_BASELINE,
        "weigh": {"concepts": "bigrams"},
        "rank": {"rankers": []},
        "cluster": {"threshold": 1.0},
        "select": {"strategy": "ilp", "min_sentence_words": 10},
    },
}


def read_overrides(config: Path | str | None, **options: object) -> dict[str, object]:
    """Merge the TOML file `config` with `options`, which take precedence unless None."""
    values: dict[str, object] = {}
    if config is not None:
        try:
            values = tomllib.loads(Path(config).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise SettingsError(f"Cannot read the settings in {config}: {error}") from error
        for section, key in _FILE_SETTINGS:
            table = values.get(section)
            if isinstance(table, dict) and isinstance(table.get(key), str):
                table[key] = str((Path(config).parent / Path(table[key]).expanduser()).absolute())
    if generator := options.pop("generator", None):
        options["method"] = options.get("method") or values.get("method", "pgmmr")
        options["generate"] = {"generator": generator}
    return merge_overrides(
        values, {key: value for key, value in options.items() if value is not None}
    )


def merge_overrides(base: Overrides, overrides: Overrides) -> dict[str, object]:
    merged_values = dict(base)
    for key, value in overrides.items():
        base_value = base.get(key)
        if isinstance(value, Mapping) and isinstance(base_value, Mapping):
            merged_values[key] = merge_overrides(base_value, value)
        else:
            merged_values[key] = value
    return merged_values


def compute_settings_difference(values: Overrides, base: Overrides) -> dict[str, object]:
    """Return the part of `values` that differs from `base`."""
    differences: dict[str, object] = {}
    for key, value in values.items():
        if value == (base_value := base[key]):
            continue
        if isinstance(value, Mapping) and isinstance(base_value, Mapping):
            differences[key] = compute_settings_difference(value, base_value)
        else:
            differences[key] = value
    return differences


def _mark_preset_fields_unset(section: SettingsSection, overrides: Overrides) -> None:
    section.model_fields_set.intersection_update(overrides)
    for name, value in overrides.items():
        subsection = getattr(section, name)
        if isinstance(subsection, SettingsSection) and isinstance(value, Mapping):
            _mark_preset_fields_unset(subsection, value)


def _format_validation_error(error_details: ErrorDetails) -> str:
    name = ".".join(map(str, error_details["loc"]))
    if error_details["type"] != "extra_forbidden":
        return f"Invalid setting {name} = {error_details['input']!r}: {error_details['msg']}."
    section: SettingsSection = Settings()
    for section_name in error_details["loc"][:-1]:
        section = getattr(section, str(section_name))
    return f"Unknown setting {name}. Valid names: {', '.join(type(section).model_fields)}."
