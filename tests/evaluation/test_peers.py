import pytest
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.summarizers.kl import KLSummarizer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.sum_basic import SumBasicSummarizer

from nutgraf.errors import InputError
from nutgraf.evaluation.peers import SUMY_METHODS, summarize_with_sumy

# Each sentence has four content words with distinct stems.
SENTENCES = [
    "Bakers sold warm bread.",
    "Storm flooded harbour roads.",
    "Storm sank harbour ferry.",
    "Divers searched ferry wreck.",
    "Mayor closed flooded roads.",
    "Choirs sang old hymns.",
    "Storm delayed wreck inquiry.",
]
TEXTS = [" ".join(SENTENCES[:3]), " ".join(SENTENCES[3:])]


class Tokenizer:
    def to_words(self, text):
        return text.lower().rstrip(".").split()


@pytest.mark.parametrize("sentence_count", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "summarizer"),
    [("lexrank", LexRankSummarizer), ("sumbasic", SumBasicSummarizer), ("klsum", KLSummarizer)],
)
def test_summarize_with_sumy_matches_sumy_selection(name, summarizer, sentence_count):
    document = ObjectDocumentModel([Paragraph([Sentence(text, Tokenizer()) for text in SENTENCES])])
    expected = " ".join(map(str, summarizer()(document, sentence_count)))
    assert summarize_with_sumy(name, TEXTS, 4 * sentence_count + 3) == expected


@pytest.mark.parametrize("name", SUMY_METHODS)
def test_summarize_with_sumy_skips_sentence_over_word_limit(name):
    texts = ["The storm after the storm was the worst storm. Bakers sold bread."]
    assert summarize_with_sumy(name, texts, 5) == "Bakers sold bread."


@pytest.mark.parametrize("name", SUMY_METHODS)
def test_summarize_with_sumy_deduplicates_sentences(name):
    assert summarize_with_sumy(name, TEXTS * 2, 100) == " ".join(SENTENCES)


def test_summarize_with_sumy_favors_repeated_sentence():
    texts = ["Bakers sold bread. Storm sank ferry.", "Storm sank ferry."]
    assert summarize_with_sumy("sumbasic", texts, 3) == "Storm sank ferry."


@pytest.mark.parametrize("name", SUMY_METHODS)
def test_summarize_with_sumy_handles_short_and_empty_input(name):
    assert summarize_with_sumy(name, ["The ferry sank\nat dawn."], 3) == "The ferry sank"
    assert summarize_with_sumy(name, ["", "* * *"], 10) == ""
    assert summarize_with_sumy(name, [], 10) == ""


def test_summarize_with_sumy_rejects_unknown_method():
    with pytest.raises(InputError, match="lexrank, sumbasic, klsum"):
        summarize_with_sumy("luhn", TEXTS, 10)
