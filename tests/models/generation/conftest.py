import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoModelForSeq2SeqLM, BartConfig, PreTrainedTokenizerFast, T5Config

from nutgraf.models.generation.loading import load_generator

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>"]
TOKEN_SETTINGS = {
    "pad_token_id": 1,
    "eos_token_id": 2,
    "decoder_start_token_id": 2,
    "vocab_size": 259,
}
MODEL_CONFIGS = {
    "bart": BartConfig(
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        max_position_embeddings=400,
        init_std=0.4,  # large enough that the output depends on the input
        **TOKEN_SETTINGS,
    ),
    "t5": T5Config(d_model=32, d_kv=16, d_ff=32, num_layers=2, num_heads=2, **TOKEN_SETTINGS),
}


@pytest.fixture(scope="session")
def checkpoint_paths(tmp_path_factory):
    """Directories of a tiny random BART and T5 with a byte-level tokenizer."""
    alphabet = [*SPECIAL_TOKENS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    backend_tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(alphabet)}, []))
    backend_tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend_tokenizer.decoder = decoders.ByteLevel()
    backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend_tokenizer, bos_token="<s>", pad_token="<pad>", eos_token="</s>"
    )
    directories = {}
    for name, config in MODEL_CONFIGS.items():
        torch.manual_seed(0)
        model = AutoModelForSeq2SeqLM.from_config(config)
        model.generation_config.forced_eos_token_id = None
        if name == "bart":
            model.generation_config.forced_bos_token_id = 0
            model.final_logits_bias[0, 2] = 5  # EOS bias: beams end at different steps
        directories[name] = str(tmp_path_factory.mktemp(name))
        model.save_pretrained(directories[name])
        tokenizer.save_pretrained(directories[name])
    return directories


@pytest.fixture(scope="session")
def tiny_bart(checkpoint_paths):
    return load_generator(checkpoint_paths["bart"], device="cpu", precision="float32")


@pytest.fixture(scope="session")
def pointer_generator():
    return load_generator("pointer", device="cpu")


@pytest.fixture(scope="session")
def sentences():
    return [
        "A fire destroyed the public library in Marlow on Monday, injuring 12 people, police said.",
        "Mayor Anna Okonkwo, who took office in 2019, promised to rebuild the library by spring.",
        "The blaze may have started in the basement, according to Lt. Ray McAllister.",
        "Firefighters saved 3,500 rare books from the east wing before the roof collapsed.",
        "The library had not been inspected since 2015.",
        "A fire destroyed the public library in Marlow on Monday.",
    ]
