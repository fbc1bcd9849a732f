"""Tiny Hugging Face folders with random weights, and the means to run any folder in its own library."""

import json

import timm
import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()

LETTERS = "abcdefghijklmnopqrstuvwxyz"
VOCABULARY = 300  # more than either tokenizer has
# The usual initial weights are so small that every token would attend to all others alike.
WIDE = {"initializer_range": 0.2}
BLOCKS = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4, **WIDE}
ENCODER = {**BLOCKS, "intermediate_size": 40, "vocab_size": VOCABULARY, "max_position_embeddings": 80}
LLAMA = {**ENCODER, "num_key_value_heads": 2}

CONFIGS = {
    "bert": lambda **more: hf.BertConfig(**ENCODER, **more),
    "roberta": lambda **more: hf.RobertaConfig(**ENCODER, type_vocab_size=1, **more),
    "distilbert": lambda **more: hf.DistilBertConfig(
        dim=24, n_layers=2, n_heads=3, hidden_dim=40, vocab_size=VOCABULARY, **WIDE, **more
    ),
    "gpt2": lambda **more: hf.GPT2Config(
        n_embd=24, n_layer=2, n_head=2, vocab_size=VOCABULARY, bos_token_id=0, eos_token_id=2, **WIDE, **more
    ),
    "llama": lambda **more: hf.LlamaConfig(**LLAMA, **more),
    "vit": lambda **more: hf.ViTConfig(**BLOCKS, intermediate_size=40, image_size=32, patch_size=8, **more),
    "dinov2": lambda **more: hf.Dinov2Config(**BLOCKS, image_size=42, patch_size=6, mlp_ratio=2, **more),
    "resnet": lambda **more: hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[2, 1], **more),
}

PROCESSORS = {
    "vit": lambda: hf.ViTImageProcessor(size={"height": 32, "width": 32}),
    "dinov2": lambda: hf.BitImageProcessor(size={"shortest_edge": 37}, crop_size={"height": 30, "width": 30}),
    "resnet": lambda: hf.ConvNextImageProcessor(size={"shortest_edge": 32}, image_mean=[0.4, 0.5, 0.6]),
}


def save_tokenizer(folder, family):
    if "bert" in family and family != "roberta":
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
        tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}, unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        special = {"pad_token": "[PAD]"}
    else:
        tokens = ["<s>", "<pad>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
        tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        if family == "roberta":
            tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
        special = {"pad_token": "<pad>", "eos_token": "</s>"}
    hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)


@torch.no_grad()
def disturb(model):
    """Biases begin as zeros and norms as ones, which would hide a tensor in the wrong place."""
    for name, tensor in model.state_dict().items():
        if tensor.dim() == 1 or "cls_token" in name:
            tensor += 0.2 * torch.rand_like(tensor)
    return model


def save_tiny(folder, family, kind=None, dtype=torch.float32, shard_size="1GB", **settings):
    """`kind` is an Auto class. The default is the family's classifier."""
    torch.manual_seed(0)
    is_for_images = family in PROCESSORS
    kind = kind or (hf.AutoModelForImageClassification if is_for_images else hf.AutoModelForSequenceClassification)
    model = disturb(kind.from_config(CONFIGS[family](**settings)))
    model.to(dtype).save_pretrained(folder, max_shard_size=shard_size)
    PROCESSORS[family]().save_pretrained(folder) if is_for_images else save_tokenizer(folder, family)
    return folder


def save_tiny_timm(folder, name, **arguments):
    torch.manual_seed(0)
    model = disturb(timm.create_model(name, num_classes=3, **arguments))
    model.pretrained_cfg = {**model.pretrained_cfg, "input_size": (3, 32, 32)}
    timm.models._hub.save_for_hf(model, folder, model_args=arguments, safe_serialization=True)
    return folder


class Loaded:
    """A folder's model in float32, without dropout. Loading fails if a weight is missing or unused."""

    def __init__(self, folder, lacks_padding=True):
        self.folder = folder
        config = json.loads((folder / "config.json").read_text())
        self.is_timm = "pretrained_cfg" in config
        if self.is_timm:
            self.model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
            return
        kind = getattr(hf, config["architectures"][0])
        self.model, report = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
        assert not any(report.values()), report
        if lacks_padding and self.model.config.model_type in ("gpt2", "llama") and "Classification" in kind.__name__:
            self.model.config.pad_token_id = 1

    def train(self):
        for module in self.model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.train()

    def __call__(self, inputs):
        return self.model(inputs["pixel_values"]) if self.is_timm else self.model(**inputs).logits

    def prepare(self, images):
        """Resizes, crops and scales Pillow's images, as the folder says."""
        if self.is_timm:
            transform = timm.data.create_transform(**timm.data.resolve_model_data_config(self.model))
            return {"pixel_values": torch.stack([transform(image) for image in images])}
        return hf.AutoImageProcessor.from_pretrained(self.folder)(images, return_tensors="pt")


def tokenize(folder, texts, has_types):
    """`texts` are texts or pairs of them."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding(pad_id=1)
    rows = tokenizer.encode_batch(texts)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask"} | (
        {"token_type_ids": "type_ids"} if has_types else {}
    )
    return {key: torch.tensor([getattr(row, field) for row in rows]) for key, field in fields.items()}
