"""Strictly validated JSON Lines files: external system summaries and training pairs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from nutgraf.errors import InputError
from nutgraf.sources.text.encodings import detect_encoding

ModelT = TypeVar("ModelT", bound=BaseModel)


class SystemSummary(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    topic_id: str
    summary: str | None
    system: str | None = None


class TrainingPair(BaseModel):
    article: str
    summary: str


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        data = Path(path).expanduser().read_bytes()
        return data.decode(detect_encoding(data))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def parse_records(path: object, text: str, model: type[ModelT]) -> Iterator[tuple[int, ModelT]]:
    """Yield each record with its line number. Raise InputError at the first invalid record."""
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            if line.strip():
                yield line_number, model.model_validate_json(line)
        except ValidationError as error:
            first_error = error.errors()[0]
            message = ": ".join([*map(str, first_error["loc"]), first_error["msg"]])
            raise InputError(f"{path}, line {line_number}: {message}.") from None


def read_records(path: str | os.PathLike[str], model: type[ModelT]) -> Iterator[tuple[int, ModelT]]:
    return parse_records(path, read_text(path), model)
