
"use strict";
const getElement = (id) => document.getElementById(id);
const [filterInput, sourcePanel, sourceText] = ["filter", "source", "text"].map(getElement);
let selectedSentence = null;

function createTextElement(tag, content) {
  const element = document.createElement(tag);
  element.textContent = content;
  return element;
}

// The source panel. A passage is [article index, start segment, end segment].

function openSource(sentence) {
  selectedSentence?.removeAttribute("aria-expanded");
  selectedSentence = sentence;
  sentence.setAttribute("aria-expanded", "true");
  const topic = sentence.closest("article");
  const evidence = JSON.parse(topic.dataset.evidence);
  const passages = evidence.sentences[[...topic.querySelectorAll(".sentence")].indexOf(sentence)];
  const buttons = passages.map((_, index) =>
    createTextElement("button", index ? `Also drawn on (${index})` : "Passage"),
  );

  function selectPassage(selectedIndex) {
    buttons.forEach((button, index) => {
      button.setAttribute("aria-pressed", index === selectedIndex);
    });
    const [article] = passages[selectedIndex];
    const [title, attribution] = topic.querySelector("ol").children[article].children;
    getElement("source-title").replaceChildren(title.cloneNode(true));
    getElement("source-origin").textContent = attribution.textContent;
    showPassage(evidence.articles[article], passages[selectedIndex]);
  }

  buttons.forEach((button, index) => button.addEventListener("click", () => selectPassage(index)));
  getElement("passages").replaceChildren(...(buttons.length > 1 ? buttons : []));
  getElement("source-kind").textContent = getElement(sentence.dataset.kind).textContent;
  sourcePanel.hidden = false;
  selectPassage(0);
  sourceText.focus({ preventScroll: true });
  sentence.scrollIntoView({ block: "nearest" });
}

function showPassage(segments, [, start, end]) {
  if (!segments) {
    sourceText.textContent = "This article is no longer in the store.";
    return;
  }
  const joinSegments = (from, to) =>
    segments
      .slice(from, to)
      .map((segment) => segment ?? " […] ")
      .join("")
      .replace(/\n\s*\n/g, "\n\n");
  const mark = createTextElement("mark", joinSegments(start, end));
  sourceText.replaceChildren(joinSegments(0, start), mark, joinSegments(end));
  sourceText.scrollTop =
    mark.offsetTop - Math.max(16, (sourceText.clientHeight - mark.offsetHeight) / 3);
}

function closeSource() {
  selectedSentence?.removeAttribute("aria-expanded");
  if (sourcePanel.contains(document.activeElement)) selectedSentence.focus();
  selectedSentence = null;
  sourcePanel.hidden = true;
}

// The filter shows the topics that contain every query word, ignoring case and accents.

const normalizeText = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[‘’]/g, "'").toLowerCase();
let groups = null;

function indexTopic(topic) {
  const parts = topic.querySelectorAll("h2, .outlets, .origin, .sentence > span, .sources li");
  const text = Array.from(parts, (part) => part.textContent).join("\n");
  return { topic, searchText: normalizeText(text) };
}

function applyFilter() {
  groups ??= Array.from(document.querySelectorAll(".group"), (group) => ({
    group,
    topics: Array.from(group.children, indexTopic),
  }));
  const queryWords = normalizeText(filterInput.value).split(/\s+/).filter(Boolean);
  let [visibleCount, totalCount] = [0, 0];
  for (const { group, topics } of groups) {
    const previousVisibleCount = visibleCount;
    for (const { topic, searchText } of topics) {
      const isMatch = queryWords.every((word) => searchText.includes(word));
      topic.toggleAttribute("hidden", !isMatch);
      visibleCount += isMatch;
    }
    totalCount += topics.length;
    group.toggleAttribute("hidden", visibleCount === previousVisibleCount);
  }
  const countText = `${visibleCount.toLocaleString("en")} of ${totalCount.toLocaleString("en")}`;
  getElement("status").textContent =
    !queryWords.length ? "" : visibleCount ? `${countText} topics` : "No topic matches";
  if (selectedSentence?.closest("article").hidden) closeSource();
}

filterInput.addEventListener("input", () => {
  applyFilter();
  scrollTo(0, Math.min(scrollY, document.querySelector(".masthead").offsetHeight));
});
document.addEventListener("DOMContentLoaded", () => {
  groups = null;
  if (filterInput.value) applyFilter();
});
getElement("close").addEventListener("click", closeSource);

document.addEventListener("click", (event) => {
  const sentence = event.target.closest(".sentence");
  const isSelectingText =
    sentence && getSelection().toString() && getSelection().containsNode(sentence, true);
  if (sentence && !isSelectingText) openSource(sentence);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    closeSource();
  } else if (event.key === "Tab" && !event.shiftKey && event.target === sourceText) {
    selectedSentence.focus({ preventScroll: true }); // Tab continues from the sentence
  } else if (event.key === "/" && event.target !== filterInput) {
    event.preventDefault();
    filterInput.select();
    filterInput.focus();
  } else if (["Enter", " "].includes(event.key) && event.target.matches(".sentence")) {
    event.preventDefault();
    openSource(event.target);
  }
});
