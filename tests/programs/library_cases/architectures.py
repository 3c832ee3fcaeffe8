"""Tiny models of many kinds: a training step with dropout, inference, and generation."""

from functools import partial

import torch
import transformers as hf

from library_cases import tiny

KINDS = {
    "AutoModelForCausalLM": "llama gpt2",
}


def _exercise(auto_class, kind):
    model = getattr(hf, auto_class).from_config(tiny.config(kind))
    batch = tiny.inputs(model)
    output = model.train()(**batch)[0]
    (output * torch.randn(output.shape)).sum().backward()
    result = {"training": output, "gradients": tiny.gradient_norms(model)}
    with torch.no_grad():
        result["inference"] = model.eval()(**batch)[0]
    if model.can_generate():
        batch.pop("decoder_input_ids", None)
        result["greedy"] = model.generate(**batch, max_new_tokens=4, do_sample=False)
        result["beams"] = model.generate(**batch, max_new_tokens=4, do_sample=False, num_beams=2)
    return result


FAMILIES = {
    kind: partial(_exercise, auto_class, kind)
    for auto_class, kinds in KINDS.items()
    for kind in kinds.split()
}
