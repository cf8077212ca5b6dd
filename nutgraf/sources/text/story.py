"""Select the paragraphs of a page's story.

trafilatura locates the story, but it drops words, splits sentences and stops at the end of the
first container. Its output therefore only marks anchor blocks among the page's visible blocks.
The anchors determine the story's container, and the page's structure determines the remainder.
"""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from nutgraf.sources.text.markup import (
    HEADING_TAGS,
    TextBlock,
    is_hidden,
    iter_text_blocks,
    normalize_text,
)

# The import warns about a missing SOCKS module, which only trafilatura's crawler uses.
with warnings.catch_warnings(action="ignore"):
    import trafilatura

_BOILERPLATE_TAGS = frozenset(("aside", "nav", "footer", "form", "dialog", "menu", "fieldset"))
_BOILERPLATE_ROLES = frozenset(("complementary", "navigation", "contentinfo", "dialog", "banner"))
# Matched against the words of an element's class and id.
_BOILERPLATE_NAME = re.compile(
    r"""\b(?: ads? | advert\w* | sponsor\w* | promo\w* | banner | cta | outbrain | taboola
      | share\w* | sharing | social | newsletter\w* | subscri\w+ | sign\ ?up | donat\w+
      | related\w* | recommend\w* | recirc\w* | popular | trending | read\ (?:more|next|also)
      | comments? | disqus | byline | authors? | bio | meta | tags | timestamp | date | credits?
      | nav\w* | menu | breadcrumbs? | pagination | toc | sidebar | footer | copyright | disclaimer
      | cookies? | consent | modal | popup | gallery | slideshow | carousel | nocontent )\b""",
    re.VERBOSE,
)
_NAME_SEPARATOR = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_EMBEDDED_POST_NAME = re.compile(r"embed|tweet|twitter|instagram", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""[.!?…。！？؟।]["'”’»」)\]]{0,3}\Z""")
_INLINE_CONTEXT_XPATH = "ancestor::p|ancestor::td|../text()[normalize-space()]"
_MIN_PROSE_BYTES = 60
_MATCH_KEY_CHARACTERS = 30
_CONTAINER_FRACTION = 0.8  # minimum fraction of the anchor text inside the container
_MAX_LINK_FRACTION = 0.8
_MIN_TEASER_CHARACTERS = 30
_MAX_TEASER_CHARACTERS = 150
_DEFERRABLE_TAGS = ("html", "body", "main", "article", "section", "div", "span", "p", "template")
_OPENING_CHARACTERS = 10_000
_MIN_ITEM_COUNT = 3
_MAX_LEAD_BLOCKS = 2
_MIN_SIGNATURE_FRACTION = 0.25
# Tags that structure text inside a container, as opposed to page layout tags.
_FLOW_TAGS = HEADING_TAGS.union(
    ("p", "pre", "blockquote", "figure", "ul", "ol", "li", "dl", "dt", "dd", "span", "a", "font"),
    ("table", "thead", "tbody", "tfoot", "tr", "td", "th", "center", "b", "i", "em", "strong"),
)
_LINK_LABEL = re.compile(r"\W{0,3}[^\W\d][\w ]{1,24}(?:[:|»>]| [-–—])")

_Signature = tuple[str, ...]


class Story(NamedTuple):
    paragraphs: list[str]
    following_text: str  # the visible text after the last paragraph, without navigation


def extract_story(tree: Any, headline: Any | None) -> Story:
    """Return the story in `tree`, which is modified. `headline` is the heading element."""
    _prepare_tree(tree, headline)
    extracted_text = trafilatura.extract(tree, include_comments=False, include_tables=True) or ""
    blocks = list(iter_text_blocks(tree))
    anchors = _find_anchors(blocks, extracted_text)
    if not anchors:  # A page that is rendered by a script has its text only in JSON-LD.
        paragraphs = list(filter(None, map(normalize_text, extracted_text.splitlines())))
        return Story(paragraphs, _join_content_blocks(blocks))
    story_blocks = _trim_trailing_blocks(_PageLayout(blocks, anchors, headline).select_blocks())
    # A page may repeat a paragraph as a pull quote, or for another screen size.
    unique_texts = {
        block.text if _is_prose(block) else index: block.text
        for index, block in enumerate(story_blocks)
    }
    following_blocks = blocks[blocks.index(story_blocks[-1]) + 1 :]
    return Story(list(unique_texts.values()), _join_content_blocks(following_blocks))


def _join_content_blocks(blocks: Sequence[TextBlock]) -> str:
    return "\n".join(
        block.text
        for block in blocks
        if not any(
            node.tag in ("nav", "footer") for node in _list_self_and_ancestors(block.element)
        )
    )


def _prepare_tree(tree: Any, headline: Any | None) -> None:
    """Remove hidden elements, and rename the tags at which trafilatura would drop the story."""
    wrappers = set() if headline is None else {headline, *headline.iterancestors()}
    wrappers |= _find_deferred_elements(tree)
    for element in list(tree.iter("*"))[1:]:
        if element.tag in ("head", "title") or "ld+json" in element.get("type", ""):
            continue
        if element in wrappers:
            if is_hidden(element):  # Revealed by a script, or a false match of the caption class.
                element.attrib.clear()
            if element.tag in _BOILERPLATE_TAGS or is_hidden(element):
                element.tag = "article" if element.tag == "aside" else "div"
        elif is_hidden(element):
            element.drop_tree()
        elif element.tag == "time" and not element.xpath(_INLINE_CONTEXT_XPATH):
            element.drop_tree()  # A standalone <time> is a post's timestamp, not sentence text.


def _find_deferred_elements(tree: Any) -> set[Any]:
    """Return the hidden elements if they contain most paragraph text, which a script reveals."""
    hidden_elements, hidden_size, total_size = set(), 0, 0
    is_hidden_cached = cache(is_hidden)
    for paragraph in tree.iter("p"):
        size = len(paragraph.text or "") + sum(len(child.tail or "") for child in paragraph)
        elements = list(filter(is_hidden_cached, _list_self_and_ancestors(paragraph)))
        if all(element.tag in _DEFERRABLE_TAGS for element in elements):
            hidden_elements.update(elements)
            hidden_size += size if elements else 0
            total_size += size
    return hidden_elements if 2 * hidden_size > total_size else set()


def _find_anchors(blocks: Sequence[TextBlock], extracted_text: str) -> list[int]:
    """Return the indices of the prose blocks that start or end with text of `extracted_text`."""
    texts = {
        index: _compact_text(block.text)
        for index, block in enumerate(blocks)
        if block.element.tag not in HEADING_TAGS and not _is_link(block)
    }
    size, compact_text = _MATCH_KEY_CHARACTERS, _compact_text(extracted_text)
    keys = {key for text in texts.values() for key in (text[:size], text[-size:]) if key}
    windows = (compact_text[start : start + size] for start in range(len(compact_text)))
    found_keys = keys.intersection(chain(windows, map(_compact_text, extracted_text.splitlines())))
    matches = [index for index, text in texts.items() if {text[:size], text[-size:]} & found_keys]
    return [index for index in matches if _is_prose(blocks[index])] or matches


class _PageLayout:
    """The position of the story among the visible blocks of a page."""

    def __init__(
        self, blocks: Sequence[TextBlock], anchor_indices: Sequence[int], headline: Any | None
    ) -> None:
        self._blocks, self._anchors, self._headline = blocks, set(anchor_indices), headline
        block_counts = Counter(block.element for block in blocks)
        self._parents = [_find_parent(block.element, block_counts) for block in blocks]
        self._get_signature = cache(_compute_signature)
        self._anchor_sizes, self._signature_sizes = Counter[Any](), Counter[_Signature]()
        for index in anchor_indices:
            parent, size = self._parents[index], len(blocks[index].text)
            self._anchor_sizes.update(
                dict.fromkeys(_list_self_and_ancestors(blocks[index].element), size)
            )
            self._signature_sizes[self._get_signature(parent)] += size
        anchor_parents = {self._parents[index] for index in anchor_indices}
        self._parent_counts = Counter(map(self._get_signature, anchor_parents))
        self._total_size = self._signature_sizes.total()
        container = max(
            (
                element
                for element, size in self._anchor_sizes.items()
                if size >= _CONTAINER_FRACTION * self._total_size and element.tag not in _FLOW_TAGS
            ),
            key=lambda element: len(_list_self_and_ancestors(element)),
        )
        ancestor_chain = _list_self_and_ancestors(container)
        # The story may continue in another container, within the ancestor shared with `headline`.
        headline_ancestors = set(
            ancestor_chain[1:] if headline is None else _list_self_and_ancestors(headline)
        )
        scope = next(
            (element for element in ancestor_chain if element in headline_ancestors), container
        )
        self._container_elements, self._scope_elements = set(container.iter()), set(scope.iter())
        self._wrapper_names = set(map(_get_class_and_id, ancestor_chain))
        self._wrappers = set(ancestor_chain)
        self._embedded_posts = {
            element
            for quotation in container.iter("blockquote")
            if _EMBEDDED_POST_NAME.search(_get_class_and_id(quotation))
            for element in quotation.iter()
        }
        # `_MIN_ITEM_COUNT` or more linked headings above anchors are list items, not teasers.
        item_headings = {
            block.element
            for index, block in enumerate(blocks[:-1])
            if block.element.tag in HEADING_TAGS and _is_link(block) and index + 1 in self._anchors
        }
        self._item_headings = item_headings if len(item_headings) >= _MIN_ITEM_COUNT else set()
        self._is_boilerplate = cache(self._has_boilerplate_ancestor)

    def select_blocks(self) -> list[TextBlock]:
        candidate_indices = [
            index for index, block in enumerate(self._blocks) if self._is_candidate(block)
        ]
        body_indices = self._add_embedded_blocks(
            candidate_indices, self._select_body(candidate_indices)
        ) or sorted(self._anchors)
        return [
            self._blocks[index]
            for index in self._select_leads(candidate_indices, body_indices) + body_indices
        ]

    def _is_candidate(self, block: TextBlock) -> bool:
        element = block.element
        if element is self._headline or element not in self._scope_elements:
            return False
        if element in self._embedded_posts:
            return True
        return not self._is_boilerplate(element) and (
            not _is_link(block) or element.tag == "tr" or element in self._item_headings
        )

    def _select_body(self, candidate_indices: Sequence[int]) -> list[int]:
        """Return the indices of the blocks whose parent has the signature of an anchor's parent."""
        min_size = _MIN_SIGNATURE_FRACTION * max(self._signature_sizes.values())
        story_parents = {
            self._parents[index]
            for index in candidate_indices
            if self._signature_sizes[self._get_signature(self._parents[index])] >= min_size
            and (
                index in self._anchors
                or is_sentence(self._blocks[index])
                or self._is_short_post(index)
            )
        }
        body_indices: list[int] = []
        for index in candidate_indices:
            text, element, _ = self._blocks[index]
            # Bylines and labels precede the first sentence, and widgets are <div> elements.
            if self._parents[index] in story_parents and (
                index in self._anchors
                or _SENTENCE_END.search(text)
                or (body_indices and (element.tag != "div" or element in story_parents))
            ):
                body_indices.append(index)
        return body_indices

    def _is_short_post(self, index: int) -> bool:
        """Return whether a block is a sentence in one of a series of <article> elements."""
        text, element, link_characters = self._blocks[index]
        parent = self._parents[index]
        return (
            (element.tag, parent.tag, link_characters) == ("p", "article", 0)
            and self._parent_counts[self._get_signature(parent)] > 1
            and _SENTENCE_END.search(text) is not None
        )

    def _add_embedded_blocks(
        self, candidate_indices: Sequence[int], body_indices: Sequence[int]
    ) -> list[int]:
        """Add the lists, tables and quotations that have separate wrappers inside the body."""
        indices = set(body_indices)
        for index in candidate_indices if body_indices else ():
            block = self._blocks[index]
            if index < body_indices[0] or block.element not in self._container_elements:
                continue
            if index < body_indices[-1]:
                is_plain_sentence = is_sentence(block) and not block.link_characters
                is_embedded_block = (
                    index in self._anchors or block.element.tag != "div" or is_plain_sentence
                )
            else:
                is_embedded_block = (
                    block.element.tag == "tr" or block.element in self._embedded_posts
                )
            if is_embedded_block:
                indices.add(index)
        return sorted(indices)

    def _select_leads(
        self, candidate_indices: Sequence[int], body_indices: Sequence[int]
    ) -> list[int]:
        """Return the indices of the sentences between the headline and `body_indices`."""
        elements = [block.element for block in self._blocks[: body_indices[0]]]
        start = elements.index(self._headline) if self._headline in elements else None
        # A summary above the body often repeats one of its first paragraphs.
        body_text = " ".join(self._blocks[index].text for index in body_indices)[
            :_OPENING_CHARACTERS
        ]
        lead_indices = [
            index
            for index in candidate_indices
            if (start or 0) <= index < body_indices[0]
            and is_sentence(block := self._blocks[index])
            and block.element.tag not in HEADING_TAGS
            and block.text not in body_text
        ]
        if start is not None and len(lead_indices) <= _MAX_LEAD_BLOCKS:
            return lead_indices
        return [
            index
            for index in lead_indices
            if index in self._anchors and self._blocks[index].element in self._container_elements
        ]

    def _has_boilerplate_ancestor(self, element: Any) -> bool:
        for node in _list_self_and_ancestors(element):
            if node in self._wrappers:
                break
            # A layout element of the story may have a name such as "has-sidebar".
            is_story_part = self._anchor_sizes[
                node
            ] >= _MIN_SIGNATURE_FRACTION * self._total_size or (
                node.tag == "div" and _get_class_and_id(node) in self._wrapper_names
            )
            if not is_story_part and _has_boilerplate_markup(node):
                return True
        return False


def _trim_trailing_blocks(blocks: list[TextBlock]) -> list[TextBlock]:
    """Remove the headings and the teasers that follow the last sentence."""
    end = len(blocks)
    while end > 1 and (blocks[end - 1].element.tag in HEADING_TAGS or _is_teaser(blocks[end - 1])):
        end -= 1
    return blocks[:end]


def _is_teaser(block: TextBlock) -> bool:
    text, element, link_characters = block
    is_linked_item = link_characters > 0 and any(
        node.tag == "li" for node in _list_self_and_ancestors(element)[:2]
    )
    return (
        (is_linked_item or 2 * link_characters > len(text))
        and len(text) <= _MAX_TEASER_CHARACTERS
        and not _SENTENCE_END.search(text)
    )


def _has_boilerplate_markup(element: Any) -> bool:
    if element.tag in _BOILERPLATE_TAGS or element.get("role") in _BOILERPLATE_ROLES:
        return True
    names = _get_class_and_id(element)
    words = _NAME_SEPARATOR.sub(" ", names).lower()
    return bool(_BOILERPLATE_NAME.search(words)) and not _EMBEDDED_POST_NAME.search(names)


def _get_class_and_id(element: Any) -> str:
    # The id of a heading is often its text.
    element_id = "" if element.tag in HEADING_TAGS else element.get("id", "")
    return f"{element.get('class', '')} {element_id}"


def _list_self_and_ancestors(element: Any) -> list[Any]:
    return [element, *element.iterancestors()]


def _find_parent(element: Any, block_counts: Counter[Any]) -> Any:
    """Return the container of a block, or of its enclosing list, table or quotation."""
    if element.tag not in _FLOW_TAGS and (block_counts[element] > 1 or element.tag == "body"):
        return element  # <br> elements separate its paragraphs.
    ancestors = (node for node in element.iterancestors() if node.tag not in _FLOW_TAGS)
    return next(ancestors, element)


def _compute_signature(element: Any) -> _Signature:
    """Return the class name and tag path of `element`, shared by the containers of one story."""
    ancestor_chain = _list_self_and_ancestors(element)
    class_names = (
        "article" if node.tag == "article" else node.get("class", "").strip()
        for node in ancestor_chain
    )
    first_name = next(filter(None, class_names), "").partition(" ")[0]
    return (re.sub(r"\d+", "", first_name), *(node.tag for node in ancestor_chain))


def is_sentence(block: TextBlock) -> bool:
    return _is_prose(block) and _SENTENCE_END.search(block.text) is not None


def _is_prose(block: TextBlock) -> bool:
    # Bytes are a better measure than characters for Chinese and Japanese.
    return len(block.text.encode()) >= _MIN_PROSE_BYTES


def _is_link(block: TextBlock) -> bool:
    """Return whether `block` is a link, possibly after a label such as "Related:"."""
    label = (
        _LINK_LABEL.match(block.text) if block.link_characters > _MIN_TEASER_CHARACTERS else None
    )
    size = len(block.text) - (label.end() if label else 0)
    return block.link_characters > _MAX_LINK_FRACTION * size


def _compact_text(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", text))
