"""convoy's token ids against those of `tokenizers` and of transformers' AutoTokenizer."""

import functools
import json
import os
import random
import subprocess
import sys
import unicodedata
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, models, trainers
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p
from tokenizers import processors as post

from fortunes import all_fortunes
from tools import ToolTest, slow

LLAMA_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_PATTERN = LLAMA_PATTERN.replace("{1,3}", "")
BEHAVIORS = "removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
FRAGMENTS = [
    *"the The cat Cats sat on matting don't I'LL we've 'ſ a b ab 1 23 4567 ² ٣ . , ... - _ $ ' ##".split(),
    *"<x> <X> <y> <z> [MASK] [CLS] <s> </s> <mask> <|endoftext|> <|im_end|>".split(),
    *"é É e\u0301 \u0323\u0301 İ ß ΟΔΟΣ ﬁ ㎒ ͺ ´ 中文 。 한글".split(),
    *"\u1112\u1161\u11ab привет हिन्दी 😀 👩\u200d💻 \u200b \u00ad \ufeff \ufffd \u180e \x00 \x01 \x7f".split(),
    *[" "] * 30,
    *["  ", "\n", "\n", "\n\n", "\r\n", "\t", "\x0b", "\x1c", "\x85", "\xa0", "\u2028", "\u3000", "new york"],
]
REAL_MODELS = [
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "sentence-transformers/all-MiniLM-L6-v2",
]


@functools.cache
def settled_characters():
    """Those whose category has not changed since Unicode 3.2. `tokenizers` has tables of several versions."""
    everything = map(chr, range(sys.maxunicode + 1))
    old = ((each, unicodedata.ucd_3_2_0.category(each)) for each in everything)
    return [each for each, kind in old if kind not in ("Cn", "Cs", "Co") and kind == unicodedata.category(each)]


@functools.cache
def random_texts(count):
    """Awkward fragments, among random characters. Most of Unicode is ideographs, so the other characters get more."""
    generator = random.Random(0)
    characters = settled_characters()
    pools = FRAGMENTS, FRAGMENTS, FRAGMENTS, characters[:11_000], characters
    return [
        "".join(generator.choice(generator.choice(pools)) for _ in range(generator.randrange(30))) for _ in range(count)
    ]


def random_samples(texts):
    generator = random.Random(1)
    return [(text, generator.choice([None, generator.choice(texts)]), generator.randrange(20, 70)) for text in texts]


def trained(kind, normalizer=None, pre_tokenizer=None, processor=None, added=(), alphabet=True, **options):
    tokenizer = Tokenizer(kind(**options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    settings = {"special_tokens": SPECIAL, "show_progress": False}
    if kind is models.BPE:
        letters = p.ByteLevel.alphabet() if alphabet else []
        trainer = trainers.BpeTrainer(
            vocab_size=700, initial_alphabet=letters, limit_alphabet=256 if alphabet else 60, **settings
        )
    else:
        trainer = trainers.WordPieceTrainer(vocab_size=3000, **settings)
    tokenizer.train_from_iterator(random_texts(150), trainer)
    tokenizer.post_processor = processor
    tokenizer.add_tokens(list(added))
    return tokenizer


def word_piece(normalizer=None, pre_tokenizer=None, **options):
    return trained(models.WordPiece, normalizer, pre_tokenizer or p.BertPreTokenizer(), unk_token="[UNK]", **options)


def bpe(normalizer=None, *splits, add_prefix_space=False, **options):
    """Without `splits` it has GPT-2's pattern."""
    byte_level = p.ByteLevel(add_prefix_space, use_regex=options.pop("use_regex", not splits))
    return trained(models.BPE, normalizer, p.Sequence([*splits, byte_level]), **options)


class TokenizerTest(ToolTest):
    def ours(self, path, texts=(), samples=()):
        program = Path(os.environ["CONVOY_BIN"]).parent / "tests/pytorch/tokenize_texts"
        request = json.dumps({"texts": texts, "samples": samples})
        result = subprocess.run([program, path], input=request, capture_output=True, text=True, timeout=600)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def assert_each_equal(self, inputs, ours, theirs):
        wrong = [each for each in zip(inputs, ours, theirs, strict=True) if each[1] != each[2]]
        if wrong:
            self.fail(f"{len(wrong)} differ, as in {ascii(min(wrong, key=lambda each: len(str(each))))}")

    def check(self, tokenizer, texts=None, path=None):
        """Compares whole texts, texts in parts, and truncated samples. Returns the number of safe cuts."""
        texts = texts or random_texts(400)
        if path is None:
            path = self.folder / "tokenizer.json"
            tokenizer.save(str(path))
        samples = [*random_samples(texts[:30]), (" ".join(texts[:100]), None, 1000)]
        ours = self.ours(path, texts, samples)
        ids = [each.ids for each in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        self.assert_each_equal(texts, ours["ids"], ids)
        self.assert_each_equal(texts, ours["ids_of_parts"], ids)
        self.assertEqual(ours["vocabulary_size"], tokenizer.get_vocab_size())

        def expected(first, second, max_length):
            length = len(tokenizer.encode(first, second))
            tokenizer.enable_truncation(max_length)
            encoding = tokenizer.encode(first, second)
            tokenizer.no_truncation()
            return [encoding.ids, encoding.type_ids.count(0), length > max_length]

        self.assert_each_equal(samples, ours["samples"], [expected(*sample) for sample in samples])
        return ours["cuts"]

    def check_auto_tokenizer(self, folder):
        from transformers import AutoTokenizer

        theirs = AutoTokenizer.from_pretrained(folder)
        texts = random_texts(200)
        samples = [(first, second or None, length) for first, second, length in random_samples(texts)]
        ours = self.ours(folder, texts, samples)
        self.assert_each_equal(texts, ours["ids"], theirs(texts, add_special_tokens=False).input_ids)
        expected = [theirs(a, b, truncation=True, max_length=length).input_ids for a, b, length in samples]
        self.assert_each_equal(samples, [ids for ids, _, _ in ours["samples"]], expected)
        self.assertEqual(ours["vocabulary_size"], len(theirs))
        self.assertEqual(ours["end_of_text"], theirs.eos_token_id)
        self.assertEqual(ours["model_max_length"] or int(1e30), theirs.model_max_length)


class TinyTokenizers(TokenizerTest):
    def test_bert_normalizer(self):
        for options in {}, {"lowercase": False}, {"strip_accents": False, "clean_text": False}:
            with self.subTest(options):
                self.assertGreater(self.check(word_piece(n.BertNormalizer(**options))), 500)
        self.check(bpe(n.BertNormalizer(handle_chinese_chars=False, strip_accents=True, lowercase=False)))
        self.check(bpe(n.BertNormalizer()))

    def test_other_normalizers(self):
        for normalizer in [
            *(n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Lowercase(), n.Strip(), n.Strip(left=False)),
            n.Sequence([n.NFD(), n.Sequence([n.Lowercase(), n.StripAccents()])]),
            n.Sequence([n.NFC(), n.Replace(Regex(r"\s+"), " "), n.Replace("...", "…"), n.Lowercase()]),
        ]:
            with self.subTest(normalizer):
                self.check(bpe(normalizer))

    def test_pre_tokenizers(self):
        for split in (
            p.Whitespace(),
            p.WhitespaceSplit(),
            p.Digits(),
            p.Split(".", "removed"),
            *map(p.Punctuation, BEHAVIORS),
        ):
            with self.subTest(split):
                # A space before each piece shows where the pieces begin.
                self.check(bpe(None, split, add_prefix_space=True))

    def test_split_behaviors(self):
        for behavior in BEHAVIORS:
            for invert in False, True:
                with self.subTest(behavior=behavior, invert=invert):
                    self.check(bpe(None, p.Split(Regex(r"[a\p{P}]|\d+"), behavior, invert), add_prefix_space=True))

    def test_the_patterns_of_language_models_have_safe_cuts(self):
        for name, tokenizer in {
            "GPT-2": bpe(),
            "a space in front": bpe(add_prefix_space=True),
            "SmolLM2": bpe(None, p.Digits(individual_digits=True), use_regex=True),
            "Llama 3": bpe(None, p.Split(Regex(LLAMA_PATTERN), "isolated"), ignore_merges=True),
            "Qwen 2": bpe(n.NFC(), p.Split(Regex(QWEN_PATTERN), "isolated")),
        }.items():
            with self.subTest(name):
                self.assertGreater(self.check(tokenizer), 500)

    def test_unknown_tokens(self):
        self.check(word_piece(max_input_chars_per_word=4))
        for options in {}, {"unk_token": "[UNK]"}, {"unk_token": "[UNK]", "fuse_unk": True}:
            with self.subTest(options):
                self.check(bpe(alphabet=False, **options))

    def test_added_tokens(self):
        generator = random.Random(0)
        llama = p.Split(Regex(LLAMA_PATTERN), "isolated")
        for tokenizer in word_piece(n.BertNormalizer()), bpe(n.NFKC(), add_prefix_space=True), bpe(None, llama):
            for _ in range(4):
                added = [
                    AddedToken(
                        content,
                        **{
                            flag: generator.random() < 0.4 for flag in ("single_word", "lstrip", "rstrip", "normalized")
                        },
                    )
                    for content in generator.sample(["<x>", "<y>", "<", "cat", "ab", "É", "new york", "中"], 5)
                ]
                with self.subTest(added):
                    copy = Tokenizer.from_str(tokenizer.to_str())
                    copy.add_tokens(added)
                    self.check(copy)
        self.check(bpe(added=["  ", "   ", "\n\n"]))

    def test_post_processors(self):
        tokens = [("[CLS]", 2), ("[SEP]", 3)]
        template = post.TemplateProcessing("[CLS] $A", "[CLS] $A [SEP]:1 $B:1", tokens)
        tokenizer = bpe()
        for tokenizer.post_processor in [
            post.BertProcessing(*tokens),
            post.RobertaProcessing(*tokens),
            post.ByteLevel(),
            post.Sequence([post.ByteLevel(), template]),
            post.TemplateProcessing("$A [SEP]", "$B:0 [SEP] $A:1", tokens),
        ]:
            with self.subTest(tokenizer.post_processor):
                self.check(tokenizer)

    def test_settings_that_auto_tokenizer_overrides(self):
        bert = word_piece(n.BertNormalizer(lowercase=False), processor=post.BertProcessing(("[SEP]", 3), ("[CLS]", 2)))
        gpt = bpe(added=["<x>"])
        decoder = {str(i): each.__getstate__() for i, each in gpt.get_added_tokens_decoder().items()}
        decoder["4"]["lstrip"] = True
        for tokenizer, name, config in [
            (bert, "BertTokenizer", {}),
            (bert, "BertTokenizerFast", {"do_lower_case": False, "strip_accents": True, "model_max_length": 77}),
            (bert, "DistilBertTokenizer", {"tokenize_chinese_chars": False, "truncation_side": "left"}),
            (bert, "PreTrainedTokenizerFast", {"do_lower_case": True, "eos_token": "[SEP]"}),
            (gpt, "GPT2Tokenizer", {"add_prefix_space": True, "add_bos_token": True}),
            (gpt, "GPT2Tokenizer", {"eos_token": "</s>", "pad_token": "ab", "additional_special_tokens": ["<y>"]}),
            (gpt, "TokenizersBackend", {"add_prefix_space": True, "eos_token": "<x>", "image_token": "<z>"}),
            (gpt, "TokenizersBackend", {"added_tokens_decoder": decoder, "eos_token": "[PAD]"}),
        ]:
            with self.subTest(name=name, config=config):
                tokenizer.save(str(self.folder / "tokenizer.json"))
                (self.folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name, **config}))
                self.check_auto_tokenizer(self.folder)


@slow
class RealTokenizers(TokenizerTest):
    def folders(self):
        from huggingface_hub import snapshot_download

        for name in REAL_MODELS:
            yield name, Path(snapshot_download(name, allow_patterns=["tokenizer*", "special_tokens*", "config.json"]))

    def test_fortunes_and_random_unicode(self):
        fortunes = all_fortunes()
        if not fortunes:
            self.skipTest("Debian's fortunes is not installed")
        texts = [*fortunes, *random_texts(20_000), *(f"a{each}b {each}" for each in settled_characters())]
        for name, folder in self.folders():
            with self.subTest(name):
                tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
                tokenizer.no_padding()
                tokenizer.no_truncation()
                self.check(tokenizer, texts, folder)

    def test_folders_as_transformers_reads_and_saves_them(self):
        from transformers import AutoTokenizer

        for name, folder in self.folders():
            with self.subTest(name):
                saved = self.folder / name
                AutoTokenizer.from_pretrained(folder).save_pretrained(saved)
                self.check_auto_tokenizer(saved)
                # transformers 5 rebuilds a GPT2Tokenizer without SmolLM2's Digits step. convoy follows the file.
                if "SmolLM2" not in name:
                    self.check_auto_tokenizer(folder)
                    self.assertEqual(self.ours(saved)["fingerprint"], self.ours(folder)["fingerprint"])

    def test_every_character_under_each_normalizer_and_pattern(self):
        texts = [f"e{each}\u0323 {each}1" for each in settled_characters()]
        for tokenizer in [
            *(bpe(each) for each in (n.NFC(), n.NFKC(), n.NFKD(), n.Lowercase(), n.StripAccents(), n.BertNormalizer())),
            *(bpe(None, each, add_prefix_space=True) for each in (p.Whitespace(), p.Digits(), p.BertPreTokenizer())),
            bpe(None, p.Split(Regex(LLAMA_PATTERN), "isolated"), add_prefix_space=True),
        ]:
            with self.subTest(normalizer=tokenizer.normalizer, pre_tokenizer=tokenizer.pre_tokenizer):
                self.check(tokenizer, texts)
