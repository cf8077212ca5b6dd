"""Score pronoun replacement against gold coreference (OntoGUM, in CoNLL-U).

    python benchmarks/coreference.py DIRECTORY [--part development|held-out] [--every] [--show]

The sentence splitter and the parser receive only the raw text. A replacement is correct if its
source words head a gold mention of the pronoun's entity: "Chile" for "the president of Chile" is
incorrect, as is any replacement of a pronoun that has no gold antecedent. Coverage is measured over
every he, she, it and they that is a subject in the gold tree, is outside quotation marks, and whose
entity is mentioned in an earlier sentence but not earlier in the same sentence.
"""

import argparse
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from nutgraf.models.entities.coreference import resolve_pronouns
from nutgraf.models.text.edits import Edit, Span, apply_edits
from nutgraf.models.text.parser import ParsedArticle, load_parser
from nutgraf.models.text.sentences import split_sentences


@dataclass
class GoldWord:
    span: Span
    sentence_index: int
    head_index: int  # index into the document's words; -1 for a root
    relation: str


@dataclass
class GoldDocument:
    text: str = ""
    words: list[GoldWord] = field(default_factory=list)
    entities: dict[str, list[range]] = field(default_factory=lambda: defaultdict(list))

    def find_entity_mentions(self, start: int) -> list[range]:
        """Return all mentions of the entity that the single word at `start` refers to."""
        for mentions in self.entities.values():
            if any(
                len(mention) == 1 and self.words[mention[0]].span.start == start
                for mention in mentions
            ):
                return mentions
        return []

    def find_head_indices(self, mention: range) -> list[int]:
        """Return a mention's head, with the other words of its name, conjuncts and appositives."""
        head_indices = [i for i in mention if self.words[i].head_index not in mention][:1]
        for i in mention:
            if self.words[i].head_index in head_indices and self.words[i].relation in (
                "flat",
                "appos",
                "conj",
            ):
                head_indices.append(i)
        return head_indices

    def is_correct_edit(self, edit: Edit) -> bool:
        assert edit.evidence
        for mention in self.find_entity_mentions(edit.start):
            heads = [self.words[i] for i in self.find_head_indices(mention)]
            covered_heads = [word for word in heads if edit.evidence.contains_span(word.span)]
            covers_conjuncts = all(
                word in covered_heads for word in heads if word.relation == "conj"
            )
            start, end = self.words[mention[0]].span.start, self.words[mention[-1]].span.end
            # An evidence span that extends past the mention may have a different head token.
            if (
                covered_heads
                and covers_conjuncts
                and start <= edit.evidence.start
                and edit.evidence.end <= end
            ):
                return True
        return False


def read_gold_document(path: Path) -> GoldDocument:
    gold_document = GoldDocument()
    open_mentions: dict[str, list[int]] = defaultdict(list)
    for sentence_index, block in enumerate(path.read_text(encoding="utf-8").strip().split("\n\n")):
        lines = block.splitlines()
        position = len(gold_document.text)
        gold_document.text += "\n\n" if any(line.startswith("# newpar") for line in lines) else " "
        gold_document.text += next(line[9:] for line in lines if line.startswith("# text = "))
        first_word_index = len(gold_document.words)
        for row in (line.split("\t") for line in lines if re.match(r"\d+\t", line)):
            start = gold_document.text.index(row[1], position)
            position, word_index = start + len(row[1]), len(gold_document.words)
            head_index = first_word_index + int(row[6]) - 1 if row[6] != "0" else -1
            gold_document.words.append(
                GoldWord(Span(start, position), sentence_index, head_index, row[7])
            )
            brackets = re.search(r"(?:^|\|)Entity=([^|]*)", row[9])
            for opening_bracket, entity_id, closing_bracket in re.findall(
                r"(\(?)(\d+)(\)?)", brackets[1] if brackets else ""
            ):
                if opening_bracket:
                    open_mentions[entity_id].append(word_index)
                if closing_bracket:
                    gold_document.entities[entity_id].append(
                        range(open_mentions[entity_id].pop(), word_index + 1)
                    )
    return gold_document


def find_expected_pronouns(gold_document: GoldDocument, article: ParsedArticle) -> dict[int, Span]:
    """Return the spans of the pronouns that should be replaced, keyed by start offset."""
    quotations = [span for sentence in article.sentences for span in sentence.quotations]
    expected = {}
    for word_index, word in enumerate(gold_document.words):
        if (
            gold_document.text[slice(*word.span)].lower() in ("he", "she", "it", "they")
            and word.relation.startswith("nsubj")
            and not any(span.contains_span(word.span) for span in quotations)
        ):
            earlier_mentions = [
                mention
                for mention in gold_document.find_entity_mentions(word.span.start)
                if mention[0] < word_index
            ]
            if earlier_mentions and all(
                gold_document.words[mention[0]].sentence_index < word.sentence_index
                for mention in earlier_mentions
            ):
                expected[word.span.start] = word.span
    return expected


def score_document(path: Path, *, replace_all: bool, show_errors: bool) -> Counter[str]:
    gold_document = read_gold_document(path)
    text = gold_document.text
    article = ParsedArticle(text, split_sentences(text), load_parser())
    expected = find_expected_pronouns(gold_document, article)
    counts = Counter(expected=len(expected))
    for index, sentence in enumerate(article.sentences):
        edits = resolve_pronouns(article, index, replace_all=replace_all)
        errors = []
        for edit in edits:
            is_correct = gold_document.is_correct_edit(edit)
            is_expected = expected.pop(edit.start, None) is not None
            counts.update(
                replaced=1,
                correct=is_correct,
                covered=is_expected,
                covered_correct=is_expected and is_correct,
            )
            if not is_correct:
                errors.append(f"INCORRECT {text[edit.start : edit.end]} -> {edit.text}")
        errors += [
            f"MISSED {text[slice(*span)]}"
            for span in expected.values()
            if sentence.span.contains_span(span)
        ]
        if show_errors and errors:
            context_start = article.sentences[max(index - 2, 0)].span.start
            print(
                path.stem,
                errors,
                apply_edits(text, Span(context_start, sentence.span.end)),
                "",
                sep="\n",
            )
    return counts


def format_ratio(numerator: int, denominator: int) -> str:
    return f"{numerator}/{denominator} ({numerator / max(denominator, 1):.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description="Score pronoun replacement on gold coreference.")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--part", choices=["development", "held-out"], help="default: both")
    parser.add_argument("--every", action="store_true", help="replace every pronoun")
    parser.add_argument("--show", action="store_true", help="print the errors and the misses")
    options = parser.parse_args()
    paths = sorted(options.directory.glob("*.conllu"))
    if not paths:
        parser.error(f"No .conllu files in directory={options.directory}")
    totals = {
        name: sum(
            (
                score_document(path, replace_all=options.every, show_errors=options.show)
                for path in part
            ),
            Counter[str](),
        )
        for name, part in {"development": paths[::2], "held-out": paths[1::2]}.items()
        if options.part in (None, name)
    }
    if not options.part:
        totals["all"] = sum(totals.values(), Counter[str]())
    print("| Documents | Correct replacements | Subject pronouns replaced | Replaced correctly |")
    print("|---|---|---|---|")
    for name, counts in totals.items():
        ratios = [("correct", "replaced"), ("covered", "expected"), ("covered_correct", "expected")]
        cells = [
            format_ratio(counts[numerator], counts[denominator])
            for numerator, denominator in ratios
        ]
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    main()
