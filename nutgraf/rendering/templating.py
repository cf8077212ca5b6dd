"""Render the Jinja templates, escaping every value."""

from datetime import date
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from nutgraf.rendering.citations import (
    KIND_DESCRIPTIONS,
    format_attribution,
    format_count,
    format_title,
    get_kind,
)
from nutgraf.rendering.safety import sanitize_url, strip_control_characters

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


def render_template(template_name: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_sanitize_value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        function.__name__: function
        for function in (
            format_count,
            sanitize_url,
            format_title,
            format_attribution,
            format_short_date,
            get_kind,
        )
    }
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(template_name).render(
        KIND_DESCRIPTIONS=KIND_DESCRIPTIONS, **values
    )


@cache
def format_short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def _sanitize_value(value: object) -> object:
    return (
        strip_control_characters(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )
