"""Reason codes of the faithfulness check."""

from enum import StrEnum


class FailureReason(StrEnum):
    INVENTION = "invention"
    QUOTATION = "quotation"
    ATTRIBUTION = "attribution"
    NEGATION = "negation"
    HEDGE = "hedge"
    NAME = "name"
    PRONOUN = "pronoun"
    COMPLEMENT = "complement"
    ROLE = "role"
    FRAGMENT = "fragment"
    LENGTH = "length"
