import pytest

from nutgraf.models.text.language import is_english

SPANISH = "El temporal cerró el puerto el lunes y dejó a cinco personas heridas, según el alcalde. "
ENGLISH = "The storm closed the port on Monday, and five people were hurt, said the mayor. "


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Snow fell.",
        "José Mourinho quits São Paulo",
        "Erdoğan meets Müller and Núñez in İzmir",
        "Café owner wins crème brûlée prize",
        "GI IN IRAQI PRISONER ABUSE SCANDAL PLEADS GUILTY",
        "Xi Jinping (习近平) visits",
        "Real Madrid 2, Atlético 1",
        pytest.param(SPANISH * 5 + ENGLISH * 12, id="opens with a quotation"),
    ],
)
def test_is_english_accepts_english_text(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        SPANISH,
        SPANISH.upper(),
        "Le gouvernement a annoncé une nouvelle réforme.",
        "Die Polizei hat den Mann festgenommen.",
        "Het is een mooie dag in de stad.",
        "Сегодня в Москве выпал снег.",
        "今天北京下雪了。",
        pytest.param(ENGLISH * 5 + SPANISH * 12, id="opens with a notice"),
    ],
)
def test_is_english_rejects_other_languages(text):
    assert not is_english(text)
