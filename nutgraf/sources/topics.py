"""Read the `--topics` file, which has each topic's query and reference summaries."""

import os
import re
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict

from nutgraf.errors import InputError
from nutgraf.sources.jsonl import parse_records, read_text

_TOPIC_START = re.compile(r"(?=<topic[\s>])", re.IGNORECASE)


class Topic(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    topic_id: str
    query_title: str | None = None
    query_description: str | None = None
    references: list[str] | None = None
    article_ids: list[str] | None = None  # assigns this topic to articles without a `topic_id`


def read_topics(path: str | os.PathLike[str]) -> dict[str, Topic]:
    """Return the topics by id from a JSON Lines file or a DUC or TAC topic file."""
    text = read_text(path)
    parse_topics = _parse_sgml_topics if text.lstrip().startswith("<") else _parse_jsonl_topics
    topics: dict[str, Topic] = {}
    for location, topic in parse_topics(path, text):
        if topics.setdefault(topic.topic_id, topic) != topic:
            raise InputError(f"{path}, {location}: duplicate topic_id {topic.topic_id!r}.")
    if not topics:
        raise InputError(f"Topic file {path} contains no topics.")
    return topics


def _parse_jsonl_topics(path: object, text: str) -> Iterator[tuple[str, Topic]]:
    for line_number, topic in parse_records(path, text, Topic):
        yield f"line {line_number}", topic


def _parse_sgml_topics(path: object, text: str) -> Iterator[tuple[str, Topic]]:
    from nutgraf.sources.text.markup import find_tag_text, parse_sgml

    # Parse each <topic> separately, because the HTML parser may nest unknown elements.
    for topic_number, markup in enumerate(_TOPIC_START.split(text)[1:], 1):
        element = parse_sgml(markup).find(".//topic")
        topic_id = (
            element is not None and (element.get("id") or find_tag_text(element, "num")).strip()
        )
        if not topic_id:
            raise InputError(f"{path}: topic {topic_number} has neither an id nor a <num>.")
        topic = Topic(
            topic_id=topic_id,
            query_title=find_tag_text(element, "title") or None,
            query_description=find_tag_text(element, "narr", "narrative") or None,
            article_ids=find_tag_text(element, "docs").split() or None,
        )
        yield f"topic {topic_number}", topic
        # In TAC, one query applies to both the initial and the update document set.
        for docset in element.xpath(".//*[starts-with(name(), 'docset')][@id]"):
            overrides = {"topic_id": docset.get("id"), "article_ids": docset.xpath(".//doc/@id")}
            yield f"topic {topic_number}", Topic.model_validate(topic.model_dump() | overrides)
