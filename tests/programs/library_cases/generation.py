"""The ways in which transformers can run one model: decoding, caches, attention and precision."""

from functools import partial

import torch
import transformers as hf

from library_cases import tiny

DECODING = {
    "nucleus": {"do_sample": True, "top_p": 0.8, "temperature": 0.7, "repetition_penalty": 1.3},
    "min_p": {"do_sample": True, "min_p": 0.2, "top_k": 30, "num_return_sequences": 2},
    "typical": {"do_sample": True, "typical_p": 0.7, "epsilon_cutoff": 1e-3, "eta_cutoff": 1e-3},
    "sampled_beams": {"do_sample": True, "num_beams": 3},
    "banned": {"no_repeat_ngram_size": 2, "bad_words_ids": [[5], [7, 8]], "suppress_tokens": [9]},
    "lengths": {"num_beams": 4, "length_penalty": 2.0, "min_new_tokens": 3, "early_stopping": True},
    "static_cache": {"cache_implementation": "static"},
    "no_cache": {"use_cache": False, "renormalize_logits": True, "remove_invalid_values": True},
    "chunked_prefill": {"prefill_chunk_size": 5},
    "guidance": {"guidance_scale": 1.5},
    "watermark": {"watermarking_config": hf.WatermarkingConfig(), "do_sample": True},
}


def _model(kind="llama", **options):
    auto = hf.AutoModelForSeq2SeqLM if kind == "bart" else hf.AutoModelForCausalLM
    return auto.from_config(tiny.config(kind, initializer_range=0.3), **options).eval()


def _prompt(model):
    return {k: v for k, v in tiny.inputs(model).items() if k != "decoder_input_ids"}


def _decode(options):
    model = _model()
    output = model.generate(
        **_prompt(model),
        **options,
        max_new_tokens=8,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return output.sequences.tolist(), output.logits[-1]


def _static_cache(kind):
    model = _model(kind)
    return model.generate(**_prompt(model), max_new_tokens=8, cache_implementation="static")


def _attention(kind, implementation):
    model = _model(kind, attn_implementation=implementation)
    logits = model(**tiny.inputs(model)).logits[:, 3:]
    logits.square().mean().backward()
    return logits, tiny.gradient_norms(model)


def _checkpointing(reentrant):
    model = _model("gpt2").train()
    model.gradient_checkpointing_enable({"use_reentrant": reentrant})
    batch = tiny.inputs(model)
    loss = model(**batch, labels=batch["input_ids"]).loss
    loss.backward()
    return loss, tiny.gradient_norms(model)


def _low_precision(kind, dtype, autocast):
    """Halves round differently, so each side says whether it is near its own float32."""
    model = _model(kind)
    batch = tiny.inputs(model)
    wanted = model(**batch).logits[:, 3:]
    if not autocast:
        model.save_pretrained("saved")
        model = type(model).from_pretrained("saved", dtype=dtype)
    with torch.autocast("cpu", dtype, enabled=autocast):
        logits = model(**batch).logits[:, 3:]
        length = model.generate(**_prompt(model), min_new_tokens=4, max_new_tokens=4).shape[1]
    logits.float().square().mean().backward()
    norms = tiny.gradient_norms(model)
    is_near = (logits - wanted).norm() < 20 * torch.finfo(dtype).eps * wanted.norm()
    return str(logits.dtype), str(norms.dtype), length, is_near, norms.isfinite().all()


def speculative_decoding():
    model, draft = _model(), _model()
    ids = torch.randint(3, tiny.VOCABULARY, (1, 6)).repeat(1, 2)
    helps = [{"assistant_model": draft}, {"prompt_lookup_num_tokens": 3}]
    return [
        model.generate(ids, max_new_tokens=8, do_sample=sample, **options).tolist()
        for options in helps
        for sample in (False, True)
    ]


def compiled_model():
    model = _model()
    model.forward = torch.compile(model.forward, backend="eager")
    return model.generate(**_prompt(model), max_new_tokens=3)


def resized_sharded_and_reloaded():
    model = _model("gpt2")
    model.resize_token_embeddings(tiny.VOCABULARY + 4, mean_resizing=False)
    model.save_pretrained("saved", max_shard_size="40KB")
    loaded = hf.AutoModelForCausalLM.from_pretrained("saved", device_map="cpu")
    is_tied = loaded.lm_head.weight is loaded.transformer.wte.weight
    return is_tied, loaded(**tiny.inputs(loaded)).logits[:, 3:]


def pickled_weights():
    model = _model()
    model.config.save_pretrained("saved")
    torch.save(model.state_dict(), "saved/pytorch_model.bin")
    return hf.AutoModelForCausalLM.from_pretrained("saved")(**tiny.inputs(model)).logits[:, 3:]


FAMILIES = {
    **{name: partial(_decode, options) for name, options in DECODING.items()},
    **{f"static_cache-{kind}": partial(_static_cache, kind) for kind in ("gemma2", "bart")},
    **{
        f"{implementation}-{kind}": partial(_attention, kind, implementation)
        for kind in ("llama", "gpt2", "mistral", "bart")
        for implementation in ("eager", "sdpa")
    },
    **{f"checkpointing-{flag}": partial(_checkpointing, flag) for flag in (False, True)},
    **{
        f"{name}-{kind}": partial(_low_precision, kind, dtype, name == "autocast")
        for kind in ("llama", "gpt2", "bart")
        for name, dtype in [
            ("bfloat16", torch.bfloat16),
            ("float16", torch.float16),
            ("autocast", torch.bfloat16),
        ]
    },
}
