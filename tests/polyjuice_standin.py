"""Teaches a GPT-2 Polyjuice's prompt format, so that the recipe can run without its weights.

The result knows the format and a dozen words. It says nothing about the real model's quality.
`python tests/polyjuice_standin.py FOLDER` fine-tunes distilgpt2; the tests train a tiny GPT-2.
"""

import random
import sys

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from textattack_cf.models.proposers.polyjuice import prompt_for, random_template
from textattack_cf.options.rewrite import DEFAULT_CODES

ADJECTIVES = ["good", "great", "wonderful", "bad", "dull", "awful"]
SUBJECTS = ["The film", "This story", "The acting", "it", "that long second half", "Her new book"]
ENDINGS = [".", "", "!", " and slow.", ", for the most part", " from start to finish."]
ANSWERS = {"negation": ["not", "never"], "delete": ["[EMPTY]"], "insert": ["very", "hardly"]}


def example(rng):
    verb, adjective = rng.choice(["is", "was", "seems"]), rng.choice(ADJECTIVES)
    sentence = f"{rng.choice(SUBJECTS)} {verb} {adjective}{rng.choice(ENDINGS)}"
    code = rng.choice(DEFAULT_CODES)
    prompt = prompt_for(sentence, code, random_template(sentence, code, rng))
    return prompt, f" [SEP] {rng.choice(ANSWERS.get(code, ADJECTIVES))} [ANSWER]<|endoftext|>"


def train(model, tokenizer, folder, steps, rate):
    rng = random.Random(0)
    tokenizer.pad_token = tokenizer.eos_token
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=rate)
    # Without the decay, the last few batches would decide what the model answers.
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)
    for _ in range(steps):
        examples = [example(rng) for _ in range(8)]
        batch = tokenizer(["".join(pair) for pair in examples], padding=True, return_tensors="pt")
        answers = batch["attention_mask"].bool().clone()
        for row, (prompt, _) in enumerate(examples):
            answers[row, : len(tokenizer.encode(prompt))] = False
        states = model.transformer(**batch).last_hidden_state[:, :-1][answers[:, 1:]]
        loss = torch.nn.functional.cross_entropy(model.lm_head(states), batch["input_ids"][answers])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def train_tiny(folder):
    torch.manual_seed(0)
    rng = random.Random(0)
    vocabulary = ByteLevelBPETokenizer()
    corpus = ["".join(example(rng)) for _ in range(300)]
    vocabulary.train_from_iterator(corpus, special_tokens=["<|endoftext|>"], show_progress=False)
    tokenizer = transformers.GPT2TokenizerFast(*vocabulary.save_model(str(folder)))
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=48, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0
    )
    # From GPT-2's usual small weights, a short training is slow to attend to the control code.
    config.initializer_range = 0.15
    train(transformers.GPT2LMHeadModel(config).eval(), tokenizer, folder, steps=800, rate=2e-3)


def fine_tune_distilgpt2(folder):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    model.requires_grad_(False).transformer.h[-3:].requires_grad_(True)
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    train(model, tokenizer, folder, steps=80, rate=3e-4)


if __name__ == "__main__":
    fine_tune_distilgpt2(sys.argv[1])
