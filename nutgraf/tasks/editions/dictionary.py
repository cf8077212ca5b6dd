"""Descriptions of the stages' tables, for docs/dictionary.md. Types come from the row classes."""

from nutgraf.storage.schemas import DICTIONARY, Column, Record
from nutgraf.tasks import schemas
from nutgraf.tasks.editions.sentences import KEY_COLUMNS, SOURCE_SENTENCES
from nutgraf.tasks.tables import build_schema

_SHARED_DESCRIPTIONS = {
    **{column.name: column.description for column in SOURCE_SENTENCES.columns},
    "relative_position": "`position`, scaled to the range from 0 to 1.",
    "candidate_id": "Identifies a row of `resolve` within the topic.",
    "kind": "`copied`, `rewritten` by rule, or `generated` by a model.",
    "citations": "Its primary source span, then any other spans that it uses.",
    "context_probability": "The `needs_article` score, if the sentence was scored.",
}


def _describe_table(
    stage_names: list[str], row_type: type, grain: str, /, **descriptions: str
) -> Record:
    """Document the table of `stage_names`. Raise KeyError for a column without a description."""
    descriptions = _SHARED_DESCRIPTIONS | descriptions
    structs = {record.to_struct(): record for record in DICTIONARY}
    columns = [
        Column(
            field.name,
            structs.get(getattr(field.type, "value_type", None), field.type),
            descriptions[field.name],
        )
        for field in build_schema(row_type).remove(0)
    ]
    paths = ", ".join(f"`intermediates/{name}/`" for name in stage_names)
    return Record(stage_names[0], f"{paths}: one row for each {grain}", [*KEY_COLUMNS, *columns])


STAGE_DICTIONARY = [
    _describe_table(
        ["segment", "novelty"],
        schemas.SentenceRow,
        "sentence of a topic. `novelty` adds the reason `not_novel` in the `whats_new` pass. In "
        "every stage's table, `date` is null for `ask --keep` and `evaluate`.",
        paragraph="Index of its paragraph.",
        quotations="Start and end offsets of its quotations.",
        is_complete="It has words, and no HTML tag or partial quotation.",
        boilerplate_probability="How likely it is to be page boilerplate rather than the story.",
    ),
    _describe_table(
        ["focus"],
        schemas.FocusRow,
        "topic.",
        headline="The provisional headline.",
        query="The query, if any.",
        title="The query's title, or else the most representative article title.",
        description="The query's sentences, or else the most representative lead.",
    ),
    _describe_table(
        ["keyphrases"],
        schemas.KeyphraseRow,
        "RAKE keyphrase of a topic.",
        phrase="The keyphrase.",
        score="Its RAKE score.",
        similarity="To the focus. Null if all keyphrases are kept.",
    ),
    _describe_table(
        ["weigh", "nearest-keyphrases", "aim"],
        schemas.ConceptRow,
        "concept of a topic. `aim` adds the weights of a question.",
        concept="Space-separated stems.",
        weight="The value of covering it.",
    ),
    _describe_table(
        ["score"],
        schemas.ScoreRow,
        "scored sentence. Scores are from 0 to 1.",
        opener="How well it states the main event in its latest state.",
        importance="Its importance to the topic.",
        needs_previous="It is unclear without the sentence before it.",
        needs_article="It is unclear after another article's lead.",
        outdated="A later report supersedes it.",
        development="It reports a later state that other articles lack.",
        boilerplate="It is boilerplate, or starts with some.",
        is_stale="It has a count that a later report changed.",
    ),
    _describe_table(
        ["disputes"],
        schemas.ClaimRow,
        "sentence that contradicts another.",
        dispute_index="Shared by contradicting sentences. From 0, in order of importance.",
        claim_index="Index within the dispute.",
        source="The outlet that reported it.",
    ),
    _describe_table(
        ["shortlist", "every-sentence"], schemas.ShortlistRow, "sentence that may be selected."
    ),
    _describe_table(
        ["anchor"],
        schemas.AnchorRow,
        "sentence that may be selected as part of a passage.",
        is_opener="Whether it opens the summary.",
        addition_value="Its value to a reader of the opening passage, from 0 to 1.",
        addition_harm="It is repetitive, unclear or superseded after that passage.",
        supersedes="It gives a later state of that passage's story.",
        is_separate_event="Whether it reports another event.",
        is_parallel_event="Whether that event is as prominent as the opening one.",
    ),
    _describe_table(
        ["resolve"],
        schemas.CandidateRow,
        "variant of a candidate sentence. A sentence's first variant is the least edited.",
        text="The variant, as it would appear in a summary.",
        article_date="The date of its article.",
        requires="Entities that an earlier sentence must introduce.",
        provides="Entities that it introduces.",
        is_context_dependent="It can follow only the previous sentence of its article.",
        has_relative_date="It has a relative date that could not be rewritten.",
        is_edited="It has a cut or a replaced name.",
    ),
    _describe_table(
        ["embed"],
        schemas.EmbeddingRow,
        "candidate sentence, and for each text of the topic's `focus`.",
        role="`sentence`, `title` or `description`.",
        sentence_id="Null unless `role` is `sentence`.",
    ),
    _describe_table(["rank"], schemas.RankRow, "candidate sentence."),
    _describe_table(["cluster"], schemas.ClusterRow, "candidate sentence."),
    _describe_table(
        ["select", "generate"],
        schemas.SelectionRow,
        "sentence of a summary, in reading order.",
        text="The sentence as it appears in the summary.",
        fell_back="It replaces a generated sentence that failed the check.",
    ),
    _describe_table(["headline"], schemas.HeadlineRow, "topic.", headline="As in `summaries`."),
    _describe_table(
        ["compose", "drafts"],
        schemas.CompositionRow,
        "topic, before it is ranked and linked to a thread.",
        **dict.fromkeys(
            ["headline", "query", "summary", "sentences", "skipped_reason", "articles", "disputes"],
            "As in `summaries`.",
        ),
        fallback_count="The number of generated sentences that failed the check.",
    ),
]
