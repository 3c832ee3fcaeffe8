"""Tiny models of many kinds: a training step with dropout, inference, and generation."""

from functools import partial

import torch
import transformers as hf

from library_cases import tiny

KINDS = {
    "AutoModelForCausalLM": """llama gpt2 mistral mixtral qwen2 qwen3 qwen3_moe qwen3_next gemma2
        gemma3_text phi phi3 falcon bloom opt gpt_neox gptj mamba olmo2
        gpt_oss starcoder2 mpt cohere granite lfm2""",
    "AutoModelForSeq2SeqLM": "t5 bart marian pegasus m2m_100 switch_transformers longt5",
    "AutoModelForMaskedLM": """bert roberta albert electra deberta-v2 distilbert modernbert mpnet
        fnet convbert xlm-roberta big_bird roformer""",
    "AutoModel": """vit deit beit dinov2 convnext convnextv2 resnet mobilenet_v2
        segformer clip vit_mae wav2vec2 hubert wavlm data2vec-audio xlnet poolformer cvt""",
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
