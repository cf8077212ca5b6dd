import random

import pytest

from nutgraf.models.boilerplate.repetition import (
    SourceArticle,
    find_repeated_boilerplate,
    mask_spans,
)

STORIES = {
    "Pier closed": "The harbour authority closed its northern pier after engineers found cracks in "
    "six columns. Repairs will cost 4 million pounds and take nine months.",
    "Violinist wins prize": "Violinist Mara Oste won the Halden music prize for her recording of "
    "three sonatas. The jury praised her phrasing and awarded a concert tour.",
    "Measles cases rise": "Measles cases in Tolland rose to 48, doctors said. Clinics will offer "
    "vaccines to pupils, and two infants remain in hospital with a fever.",
    "Bakery chain sold": "Investors bought the Korva bakery chain from its founders. Its ovens, "
    "vans and recipes pass to a pension fund, which promised to keep all the staff.",
}
SIDEBAR = "Northeast digs out from blizzard, tornado strikes in South."
FERRY_LEAD = "A ferry sank off Tolland on Monday, killing 12 passengers."


def make_articles(template, source=None):
    return [
        SourceArticle(source, title, template.format(title=title, story=story))
        for title, story in STORIES.items()
    ]


def remove_boilerplate(articles):
    spans = find_repeated_boilerplate(articles)
    masked_texts = [
        mask_spans(article.text, article_spans)
        for article, article_spans in zip(articles, spans, strict=True)
    ]
    assert list(map(len, masked_texts)) == [len(article.text) for article in articles]
    return [" ".join(text.split()) for text in masked_texts]


@pytest.mark.parametrize(
    "template",
    [
        SIDEBAR + "\n{story}",
        SIDEBAR + " {story}",
        SIDEBAR + "\nFull Article {story}",
        "Skiers stranded as avalanche blocks alpine road Full Article {story}",
        "{story}\r\n\r\nAdvertisement",
        "{story} Subscribe to our newsletter. It is free.",
        "{story}\n\nThe post {title} appeared first on Dunmere Post.",
        "{story} The post {title} appeared first on Dunmere Post.",
    ],
)
def test_find_repeated_boilerplate_marks_text_shared_by_unrelated_articles(template):
    assert remove_boilerplate(make_articles(template)) == list(STORIES.values())


def test_find_repeated_boilerplate_marks_template_in_two_articles():
    articles = make_articles("{story}\nThe post {title} appeared first on Dunmere Post.")
    assert remove_boilerplate(articles[:2]) == list(STORIES.values())[:2]


@pytest.mark.parametrize(
    "template",
    [
        "Officials have told Gov. {story}",
        "The national news agency reported late on Monday {story}",
        "{story} {story:.20}, it was reported in the\nUnited States.",
        "{title}.\n{story}",
    ],
)
def test_find_repeated_boilerplate_keeps_shared_part_of_sentence(template):
    articles = make_articles(template)[1:]
    assert find_repeated_boilerplate(articles) == [[]] * len(articles)


def test_find_repeated_boilerplate_compares_only_articles_of_one_source():
    articles = make_articles(SIDEBAR + "\n{story}")
    articles = [article._replace(source=f"outlet {i}") for i, article in enumerate(articles)]
    assert find_repeated_boilerplate(articles) == [[]] * len(articles)


@pytest.mark.parametrize(
    "endings",
    [
        ["", "", ""],
        ["By Ann Rook", "Photo: Lena Voss", "Additional reporting by Tom Ash"],
        [
            "Divers searched the wreck overnight despite strong currents and poor visibility.",
            "The transport minister ordered an inquiry and promised compensation to relatives.",
            "Police arrested the captain, whose licence had expired, at his home before dawn.",
        ],
        [f"{story:.12} missed the Tolland ferry that sank. {story}" for story in STORIES.values()],
    ],
)
def test_find_repeated_boilerplate_keeps_lead_shared_by_reports_of_one_story(endings):
    articles = [SourceArticle(None, "", f"{FERRY_LEAD}\n{ending}") for ending in endings]
    assert find_repeated_boilerplate(articles) == [[]] * len(articles)


def test_find_repeated_boilerplate_keeps_teaser_in_its_own_article():
    ferry_text = f"{FERRY_LEAD} Divers searched the wreck."
    articles = make_articles("{story}\n" + FERRY_LEAD)
    articles.append(SourceArticle(None, "Ferry sank off Tolland, killing 12", ferry_text))
    assert remove_boilerplate(articles) == [*STORIES.values(), ferry_text]


def test_find_repeated_boilerplate_ignores_order_and_duplicates():
    articles = make_articles(SIDEBAR + " {story}") + make_articles("{story}\nShare this", "post")
    articles += [SourceArticle(None, "", ""), SourceArticle(None, "", " \n")]
    expected = dict(zip(articles, find_repeated_boilerplate(articles), strict=True))
    assert sum(map(bool, expected.values())) == 8
    shuffled_articles = random.Random(0).sample(articles * 2, 2 * len(articles))
    assert find_repeated_boilerplate(shuffled_articles) == [
        expected[article] for article in shuffled_articles
    ]
