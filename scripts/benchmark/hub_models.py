"""Hugging Face folders with published shapes, but with random weights and tokenizers learnt from Debian's fortunes."""

import random
from pathlib import Path

import tokenizers
import transformers

from fortunes import all_fortunes
from tiny import sized

LAYERS = sized(6, tiny=1)
WIDTH = sized(768, tiny=24)
END = "<|endoftext|>"


def shuffled_texts() -> list[str]:
    every = all_fortunes()
    return random.Random(0).sample(every, sized(len(every), tiny=600))


def save_byte_tokenizer(folder: Path, size: int) -> None:
    learnt = tokenizers.ByteLevelBPETokenizer()
    learnt.train_from_iterator(shuffled_texts(), vocab_size=size, special_tokens=[END], show_progress=False)
    plain = tokenizers.Tokenizer.from_str(learnt.to_str())
    transformers.PreTrainedTokenizerFast(tokenizer_object=plain, eos_token=END).save_pretrained(folder)


def save_distilbert(folder: Path) -> None:
    config = transformers.DistilBertConfig(n_layers=LAYERS, dim=WIDTH, hidden_dim=4 * WIDTH)
    transformers.DistilBertForSequenceClassification(config).save_pretrained(folder)
    learnt = tokenizers.BertWordPieceTokenizer()
    learnt.train_from_iterator(shuffled_texts(), vocab_size=config.vocab_size, show_progress=False)
    transformers.DistilBertTokenizer(vocab=learnt.get_vocab()).save_pretrained(folder)


def save_dinov2_small(folder: Path) -> None:
    config = transformers.Dinov2Config(
        num_hidden_layers=2 * LAYERS, hidden_size=WIDTH // 2, num_attention_heads=6, image_size=518, patch_size=14
    )
    transformers.Dinov2ForImageClassification(config).save_pretrained(folder)
    transformers.BitImageProcessor().save_pretrained(folder)


def save_distilgpt2(folder: Path) -> None:
    config = transformers.GPT2Config(n_layer=LAYERS, n_embd=WIDTH, vocab_size=sized(50257, tiny=500), use_cache=False)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    save_byte_tokenizer(folder, config.vocab_size)


def save_short_llama(folder: Path) -> None:
    """Two of SmolLM2-135M's layers, with a small vocabulary."""
    config = transformers.LlamaConfig(
        vocab_size=1000, hidden_size=sized(576, tiny=18), intermediate_size=sized(1536, tiny=8), num_hidden_layers=2,
        num_attention_heads=9, num_key_value_heads=3, max_position_embeddings=8192,
    )  # fmt: skip
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    save_byte_tokenizer(folder, config.vocab_size)
