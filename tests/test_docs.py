"""Check the manual against the code. Run this file to regenerate its two generated pages."""

import json
import re
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel

from nutgraf.config import Settings
from nutgraf.storage import schemas
from nutgraf.tasks import pipeline
from nutgraf.tasks.editions.dictionary import STAGE_DICTIONARY
from nutgraf.tasks.editions.sentences import SOURCE_SENTENCES
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.tables import build_schema

ROOT = Path(__file__).parents[1]
SETTINGS_PATH = ROOT / "docs" / "settings.md"
DICTIONARY_PATH = ROOT / "docs" / "dictionary.md"
SETTINGS_HEADER = "| Setting | Default | Means |\n|---|---|---|\n"


def render_settings_rows(section, prefix=""):
    values = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        if isinstance(subsection := getattr(section, name), BaseModel):
            yield from render_settings_rows(subsection, f"{name}.")
            continue
        default = "none" if values[name] is None else f"`{json.dumps(values[name])}`"
        literal_match = re.search(r"Literal\[(.*?)\]", str(field.annotation))
        choices = f" One of {literal_match[1].replace(chr(39), '`')}." if literal_match else ""
        yield f"| `{prefix}{name}` | {default} | {field.description}{choices} |\n"


def render_settings_page():
    introduction = SETTINGS_PATH.read_text().partition(SETTINGS_HEADER)[0]
    return introduction + SETTINGS_HEADER + "".join(render_settings_rows(Settings()))


def render_dictionary_page():
    lines = [DICTIONARY_PATH.read_text().partition("\n## ")[0].rstrip()]
    for record in [*schemas.DICTIONARY, SOURCE_SENTENCES, *STAGE_DICTIONARY]:
        lines += ["", f"## {record.name}", "", record.description, ""]
        lines += ["| Column | Type | Holds |", "|---|---|---|"]
        for name, column_type, description in record.columns:
            is_nested = isinstance(column_type, schemas.Record)
            type_label = (
                f"list of [{column_type.name}](#{column_type.name})"
                if is_nested
                else f"`{column_type}`"
            )
            lines.append(f"| `{name}` | {type_label} | {description} |")
    return "\n".join(lines) + "\n"


def test_render_dictionary_page_matches_file_and_covers_every_schema():
    assert DICTIONARY_PATH.read_text() == render_dictionary_page(), "run python tests/test_docs.py"
    documented_schemas = [record.to_schema() for record in schemas.DICTIONARY]
    for name, value in vars(schemas).items():
        assert not isinstance(value, pa.Schema) or value in documented_schemas, name


def test_dictionary_describes_every_stage():
    stages = [value for value in vars(pipeline).values() if isinstance(value, Stage)]
    assert stages
    for stage in stages:
        [record] = [
            record
            for record in STAGE_DICTIONARY
            if f"`intermediates/{stage.name}/`" in record.description
        ]
        expected_names = {"date", "pass", *build_schema(stage.row_type).names}
        assert set(record.to_schema().names) == expected_names, stage.name


def test_render_settings_page_matches_file():
    assert SETTINGS_PATH.read_text() == render_settings_page(), "run python tests/test_docs.py"


def test_manual_links_resolve_to_files_and_headings():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            text = target.read_text() if anchor else ""
            headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, f"{page.name}: {path}#{anchor}"


if __name__ == "__main__":
    SETTINGS_PATH.write_text(render_settings_page())
    DICTIONARY_PATH.write_text(render_dictionary_page())
