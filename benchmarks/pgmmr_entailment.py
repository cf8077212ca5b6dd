"""Count the generated sentences that their sources entail, according to an NLI model.

Usage: python benchmarks/pgmmr_entailment.py CLAIMS.jsonl   (from pgmmr_checked.py)

The premise `cited` is the original article text. `input` is the generator's primary input sentence,
with relative dates and pronouns resolved: the NLI model cannot infer that "Tuesday" was March 3.
"""

import argparse
import json
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", type=Path, nargs="+")
    parser.add_argument("--model", default="facebook/bart-large-mnli")
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = AutoModelForSequenceClassification.from_pretrained(arguments.model).eval()

    @torch.inference_mode()
    def is_entailed(text: str, sources: list[str]) -> bool:
        logits = model(**tokenizer(" ".join(sources), text, return_tensors="pt")).logits
        return model.config.id2label[int(logits.argmax())].lower() == "entailment"

    for path in arguments.claims:
        claims = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        for has_resolved_date, premise_key in ((False, "cited"), (True, "cited"), (True, "input")):
            matching_claims = [claim for claim in claims if claim["dated"] == has_resolved_date]
            entailed_count = sum(
                is_entailed(claim["text"], claim[premise_key]) for claim in matching_claims
            )
            label = f"{'with' if has_resolved_date else 'without'} a resolved date"
            print(
                f"{path}: {entailed_count} of {len(matching_claims)} sentences {label} "
                f"are entailed by the {premise_key} text"
            )


if __name__ == "__main__":
    main()
