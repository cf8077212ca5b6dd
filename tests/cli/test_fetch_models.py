import socket

import pytest
from huggingface_hub import close_session

from nutgraf.evaluation import fetching
from nutgraf.models.runtime import hub
from nutgraf.models.scoring import embedding
from nutgraf.models.text import parser

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    ("options", "models"),
    [
        ("--method quick", []),
        ("--method fuzzy", [EMBEDDER, RERANKER]),
        ("--method quick --generator pointer", ["en_core_web_sm", "pointer"]),
        (
            "",
            [
                *("en_core_web_sm", EMBEDDER, RERANKER, "facebook/bart-large-cnn"),
                *("en_core_web_md", "FacebookAI/roberta-large"),
            ],
        ),
    ],
)
def test_fetch_models_loads_each_required_model_once(cli, monkeypatch, options, models):
    calls = []
    loaders = ("load_parser", "load_reranker", "load_generator", "load_word_vectors")
    for name in (*loaders, "embed_texts", "BertScore"):
        monkeypatch.setattr(fetching, name, lambda *args, **_: calls.append(args))
    exit_code, _, stderr = cli("fetch-models", *options.split())
    assert [line.split()[-1] for line in stderr.splitlines()[:-1]] == models
    assert (exit_code, len(calls)) == (0, len(models))


def test_summarize_uses_no_network_after_fetch_models(cli, jsonl, monkeypatch):
    assert cli("fetch-models", "--method", "brief").exit_code == 0
    for loader in (
        parser.load_parser,
        embedding._load_embedding_model,
        embedding.get_embedder_fingerprint,
        hub.get_model_revision,
    ):
        loader.cache_clear()
    close_session()  # a pooled connection would bypass name resolution
    resolved_hosts, getaddrinfo = [], socket.getaddrinfo

    def reject_remote_lookup(host, *args, **kwargs):
        if host == "127.0.0.1":  # other tests' servers
            return getaddrinfo(host, *args, **kwargs)
        resolved_hosts.append(host)
        raise OSError("offline")

    monkeypatch.setattr(socket, "getaddrinfo", reject_remote_lookup)
    text = "A storm closed the port of Alby for three days."
    assert text in cli("summarize", jsonl([{"text": text}])).stdout
    assert resolved_hosts == []
