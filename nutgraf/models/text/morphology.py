"""Suffix heuristics for English inflection, for use where no parse is available."""

from nutgraf.models.english import lexicon


def is_finite_verb(word: str) -> bool:
    """Return whether the lower-case `word` has the form of an auxiliary or a past-tense verb."""
    return (
        word in lexicon.AUXILIARIES
        or word in lexicon.SPEECH_VERB_FORMS
        or word in lexicon.IRREGULAR_PAST
        or (word.endswith(("ed", "n't")) and word.islower() and "-" not in word)
    )


def is_plural_noun(word: str) -> bool:
    """Return whether the lower-case `word` has the form of a plural noun."""
    return word in lexicon.IRREGULAR_PLURALS or (
        word.endswith("s")
        and not word.endswith(("ss", "us", "is", "'s"))
        and word not in lexicon.FUNCTION_WORDS
        and word not in lexicon.SPEECH_VERB_FORMS
    )


def singularize_noun(word: str) -> str:
    """Return an approximate singular of the lower-case `word`, for use as a comparison key."""
    if word.endswith("men") or word == "children":
        return "child" if word == "children" else f"{word[:-3]}man"
    if word.endswith("ies") and len(word) > 4 and word not in lexicon.IES_PLURAL_EXCEPTIONS:
        return f"{word[:-3]}y"
    if word.endswith(("sses", "shes", "ches", "xes", "buses", "viruses")):
        return word[:-2]
    return word[:-1] if word.endswith("s") and is_plural_noun(word) else word
