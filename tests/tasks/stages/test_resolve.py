import subprocess
import sys

import pandas as pd

import nutgraf

TEXT = (
    "Mayor Anna Lund opened a new harbour bridge in Alby after six years of work. "
    "She promised free bridge crossings for Alby residents, and she thanked her engineers."
)


def get_summary_sentences(**options):
    return nutgraf.summarize(pd.DataFrame({"text": [TEXT]}), **options)["sentences"][0]


def test_resolve_sentences_replaces_first_pronoun_and_cites_antecedent():
    _, second_sentence = get_summary_sentences(
        config={"resolve": {"trim": False}, "select": {"strategy": "ilp"}}
    )
    assert second_sentence["text"].startswith(
        "Anna Lund promised free bridge crossings for Alby residents, and she"
    )
    sentence, antecedent = (
        TEXT[citation["start"] : citation["end"]] for citation in second_sentence["citations"]
    )
    assert sentence.startswith("She promised")
    assert "Lund" in antecedent


def test_resolve_sentences_replaces_every_pronoun_in_all_mode():
    config = {
        "resolve": {"pronouns": "all"},
        "embed": {"model": "tfidf"},
        "select": {"min_sentence_words": 0},
    }
    assert get_summary_sentences(method="fuzzy", config=config)[1]["text"].count("Lund") == 3


def test_resolve_sentences_trims_long_sentence_to_fit():
    text = "A new bridge, which took six years to build, was opened in Alby on schedule."
    summary = nutgraf.summarize(pd.DataFrame({"text": [text]}), words=10)["summary"][0]
    assert summary == "A new bridge was opened in Alby on schedule."


def test_quick_method_loads_no_transformer_or_parser(sample):
    program = (
        f"import sys, nutgraf; nutgraf.summarize({str(sample)!r}, method='quick')\n"
        "from nutgraf.models.text.parser import load_parser\n"
        "print('transformers' in sys.modules, load_parser.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False 0\n"
