"""Tiny random transformers of many architectures, and each one's answer as its owner gets it."""

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from toys import PLAIN, WEIGHTS

WORDS = [*WEIGHTS, *PLAIN]
_SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
_COMMON = {
    "vocab_size": 40,
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
}
_USUAL = {"intermediate_size": 32, "max_position_embeddings": 66, "initializer_range": 0.3}
_GROUPED = _USUAL | {"num_key_value_heads": 1, "head_dim": 8}
_BART = {
    "decoder_layers": 1,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "max_position_embeddings": 66,
    "init_std": 0.3,
    "scale_embedding": True,
}
ARCHITECTURES = {
    # Encoders
    "bert": _USUAL,
    "distilbert": {"hidden_dim": 32, "initializer_range": 0.3},
    "roberta": _USUAL,
    "albert": _USUAL | {"embedding_size": 8},
    "electra": _USUAL | {"embedding_size": 8},
    "deberta-v2": _USUAL | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "mpnet": _USUAL,
    "modernbert": _USUAL | {"classifier_pooling": "mean", "reference_compile": False},
    "longformer": _USUAL | {"attention_window": 8},
    "convbert": _USUAL | {"embedding_size": 16},  # Its convolutions reach into the padding.
    "fnet": _USUAL,  # It has no attention mask at all.
    "xlnet": {"d_inner": 32, "d_head": 8, "initializer_range": 0.3},
    # Decoders
    "gpt2": {"n_positions": 66, "initializer_range": 0.3},
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3},
    "bloom": {"initializer_range": 0.3},
    "gpt_neox": _USUAL,
    "llama": _GROUPED,
    "gemma3_text": _GROUPED,
    # Encoder-decoders
    "bart": _BART | {"num_labels": 2},
    "mbart": _BART,
    "t5": {"d_ff": 32, "d_kv": 8, "decoder_start_token_id": 1},
}


def word_tokenizer(side="right", masks=True):
    tokens = [*_SPECIAL.values(), *WORDS, ".", ",", "this", "example", "label"]
    words = Tokenizer(models.WordLevel({token: at for at, token in enumerate(tokens)}, "<unk>"))
    words.normalizer = normalizers.Lowercase()
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B </s>", [("<s>", 0), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        padding_side=side,
        model_max_length=64,
        model_input_names=["input_ids", "attention_mask"] if masks else ["input_ids"],
        **_SPECIAL,
    )


def random_model(kind, auto_class=transformers.AutoModelForSequenceClassification, **settings):
    torch.manual_seed(0)
    sizes = _COMMON | ARCHITECTURES[kind] | settings
    if kind == "xlnet":
        sizes["d_model"], sizes["n_head"] = sizes.pop("hidden_size"), sizes["num_attention_heads"]
    return auto_class.from_config(transformers.AutoConfig.for_model(kind, **sizes)).eval()


@torch.no_grad()
def own_logits(model, tokenizer, *texts):
    return model(**tokenizer(*texts, return_tensors="pt")).logits[0].double()


@torch.no_grad()
def balanced(model):
    """The two-class model, with its boundary moved among the toy texts so that flips exist."""
    head = [
        part
        for part in model.modules()
        if isinstance(part, torch.nn.Linear) and part.out_features == 2
    ][-1]
    seen, rng, tokenizer = [], np.random.default_rng(0), word_tokenizer(masks=False)
    hook = head.register_forward_pre_hook(lambda _, x: seen.append(x[0].flatten(0, -2)[-1]))
    texts = [" ".join(rng.choice(WORDS, rng.integers(4, 9))) for _ in range(9)]
    lead = torch.cat([own_logits(model, tokenizer, text).diff() for text in texts]).mean()
    hook.remove()
    centre = torch.stack(seen).mean(0)
    head.weight[1] -= lead * centre / centre.square().sum()
    return model


def entailment_model(names=("contradiction", "neutral", "entailment")):
    ids = {name: index for index, name in enumerate(names)}
    return random_model("bert", id2label=dict(enumerate(names)), label2id=ids)


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)
