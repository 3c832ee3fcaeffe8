"""Time distilgpt2 as it generates through unmodified transformers, on PyTorch and on tcore.

    python benchmarks/generation.py [compare.py's options]

Both sides must choose the same tokens. Fails if tcore is the slower on any workload.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import compare

MODEL = "distilbert/distilgpt2"
PROMPT = "The best way to learn a new language is to speak it every day. "
NEW_TOKENS = 32


@functools.cache
def loaded() -> tuple[Any, Any]:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)


def generation(batch: int = 1, sentences: int = 1, **options: object) -> Callable[[], Any]:
    import torch

    tokenizer, model = loaded()
    inputs = tokenizer([(PROMPT * sentences).strip()] * batch, return_tensors="pt")
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}

    def step() -> Any:
        torch.manual_seed(0)
        return model.generate(**inputs, **lengths, **options, pad_token_id=tokenizer.eos_token_id)

    return step


WORKLOADS = {
    "generate/greedy": generation,
    "generate/sampled": functools.partial(generation, do_sample=True, top_k=50, top_p=0.9),
    "generate/4-beams": functools.partial(generation, num_beams=4),
    "generate/batch-of-8": functools.partial(generation, batch=8),
    "generate/long-prompt": functools.partial(generation, sentences=30),
}

if __name__ == "__main__":
    sys.argv[1:1] = ["--workloads", __file__, "--floor", "1"]
    sys.exit(compare.main())
