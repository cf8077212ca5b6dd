{% import "body.html" as body %}
{% macro render_sentence(sentence, numbers) %}
{{ sentence["text"] }} {% for number in numbers %}[{{ number }}]{% endfor %}
{%- if sentence.get("kind", "copied") != "copied" %} <i>({{ sentence["kind"] }})</i>{% endif %}
{% endmacro %}
{% set whats_new_prefix %}<b>What’s new:</b> {% endset %}
<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en">
<id>{{ id }}</id>
<title type="text">{{ title }}</title>
<subtitle type="text">The edition of {{ day }}</subtitle>
<updated>{{ updated }}</updated>
<author><name>{{ title }}</name></author>
<generator>Nutgraf</generator>
{% for entry in entries %}
{% set row, layout, citations = entry.row, entry.layout, entry.layout.citations %}
<entry>
<id>{{ entry.id }}</id>
<title type="text">{{ row["headline"] }}</title>
<updated>{{ updated }}</updated>
<category term="{{ row['thread_id'] }}"/>
{% for url in citations.articles | map(attribute="url") | map("sanitize_url") | select %}
<link rel="{{ 'alternate' if loop.first else 'related' }}" href="{{ url }}"/>
{% endfor %}
<summary type="text">
{%- for passage in layout.summary.iter_passages() %}
{% if not loop.first %}


{% endif %}
{% if passage.label %}{{ passage.label }}: {% endif %}
{{ passage.sentences | map(attribute="text") | join(" ") }}
{%- endfor %}</summary>
<content type="html">{% filter forceescape %}
{{ body.render_section(layout.summary, citations, render_sentence) }}
{{- body.render_disputes(layout.disputes, citations, render_sentence) }}
{% if layout.whats_new is not none %}
{% if layout.whats_new.events or layout.whats_new.note %}
{{ body.render_section(layout.whats_new, citations, render_sentence, whats_new_prefix) }}
{% else %}
<p>{{ whats_new_prefix }}Nothing.</p>
{% endif %}
{% endif %}
<ol>
{% for article in citations.articles %}
{% set url, attribution = article["url"] | sanitize_url, article | format_attribution %}
<li>{% if url %}<a href="{{ url }}">{{ article | format_title }}</a>{% else %}{{ article | format_title }}{% endif %}
{%- if attribution %} ({{ attribution }}){% endif %}</li>
{% endfor %}
</ol>
{% endfilter %}</content>
</entry>
{% endfor %}
</feed>
