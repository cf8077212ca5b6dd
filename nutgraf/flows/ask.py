"""The flow that answers a question, saves the answer in the store and creates an artifact."""

import datetime
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from prefect import flow

from nutgraf.config import Method, merge_overrides, read_overrides
from nutgraf.flows.execution.artifacts import set_run_name, show_answer, show_stages
from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.storage.editions import save_answer
from nutgraf.storage.store import Store
from nutgraf.tasks.migration import migrate_store
from nutgraf.tasks.pipeline import CachedPipeline
from nutgraf.tasks.retrieval.answer import Question, answer_question, find_articles


@dataclass(frozen=True)
class Answer:
    url: str
    row: pa.Table


@flow(name="nutgraf-ask", persist_result=False)
def ask(
    question: str,
    store: str,
    start: datetime.date | None = None,
    end: datetime.date | None = None,
    method: Method | None = None,
    words: int | None = None,
    settings: dict[str, Any] | None = None,
) -> Answer:
    """Answer a question from a store's articles, with citations. No edition is modified.

    Args:
        question: In plain English. Name the people, places and things that it is about.
        store: A directory or an s3:// prefix.
        start: The first day to search; by default, the store's first.
        end: The last day to search; by default, the store's last.
        method: The summarization method; by default, the store's.
        words: The answer's maximum word count; by default, the store's.
        settings: Other overrides of the store's settings, nested as in a settings file.
    """
    parsed_question = Question.from_text(question, start, end)
    opened_store = Store.open_existing(store)
    set_run_name(f"ask: {parsed_question.text}")
    overrides = merge_overrides(settings or {}, read_overrides(None, method=method, words=words))
    resolved_settings = opened_store.resolve_settings(overrides, allow_changes=True)
    migrate_store(opened_store)
    task_runner, label = TaskRunner(opened_store.blobs), parsed_question.topic_id

    retrieve = partial(
        find_articles, opened_store, parsed_question, resolved_settings.embed, repair_index=True
    )
    retrieval = task_runner.run_task("retrieve", label, retrieve, lambda _: False)
    create_pipeline = partial(
        CachedPipeline,
        task_runner.cache,
        "ask",
        lambda stage_settings: partial(task_runner.run_stage_task, label, stage_settings),
    )
    with task_runner.cache.hold_lease():
        row = answer_question(parsed_question, retrieval, resolved_settings, create_pipeline)

    footer_metadata = {
        "question": parsed_question.text,
        "from": start and str(start),
        "to": end and str(end),
        "last_batch": retrieval.last_batch,
        "settings_digest": resolved_settings.compute_settings_digest(),
    }
    save = partial(save_answer, opened_store, row, footer_metadata)
    url = task_runner.run_task("keep", label, save, lambda _: False)
    show_answer(row)
    show_stages(task_runner)
    return Answer(url, row)
