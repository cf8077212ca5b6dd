import json

import pytest

DESCRIPTION = "The pier closed on Monday after a storm."
EXCERPT = "The pier closed on Monday, and the harbour mas… [+2817 chars]"


@pytest.mark.parametrize(
    ("content", "description", "expected"),
    [
        (EXCERPT, DESCRIPTION, DESCRIPTION),
        ("The pier closed on Mon... [1862 chars]", DESCRIPTION, DESCRIPTION),
        ("ONLY AVAILABLE IN PAID PLANS", DESCRIPTION, DESCRIPTION),
        ("ONLY AVAILABLE IN PROFESSIONAL AND CORPORATE PLANS", DESCRIPTION, DESCRIPTION),
        ("ONLY AVAILABLE IN PAID PLANS", None, ""),
        (EXCERPT, " ", EXCERPT),
        (
            "Cover is only available in paid plans.",
            "Teaser.",
            "Cover is only available in paid plans.",
        ),
    ],
)
def test_read_file_prefers_description_to_excerpt(read_content, content, description, expected):
    response = {"results": [{"title": "Pier", "content": content, "description": description}]}
    assert read_content("a.json", json.dumps(response)).texts == [expected]


def test_read_file_drops_excerpt_in_csv_unless_column_is_selected(read_content):
    table = f'description,content\n{DESCRIPTION},"{EXCERPT}"\n'
    assert read_content("a.csv", table).texts == [DESCRIPTION]
    assert read_content("a.csv", table, columns={"text": "content"}).texts == [EXCERPT]
