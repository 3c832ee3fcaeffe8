"""Any architecture of transformers at a tiny size, with random weights and inputs to fit."""

import inspect

import torch
import transformers as hf

VOCABULARY, LENGTH, IMAGE = 96, 12, 32
SIZES = {
    2: """num_hidden_layers n_layer n_layers num_layers encoder_layers decoder_layers depth
        num_decoder_layers num_encoder_layers num_experts_per_tok linear_num_key_heads
        num_key_value_heads""",
    1: "n_group topk_group n_groups mamba_n_groups first_k_dense_replace n_shared_experts",
    4: """num_attention_heads n_head n_heads num_heads encoder_attention_heads num_experts
        decoder_attention_heads num_local_experts n_routed_experts linear_num_value_heads
        mamba_n_heads rotary_dim qk_rope_head_dim qk_nope_head_dim num_conv_pos_embedding_groups""",
    8: """head_dim d_kv d_head v_head_dim qk_head_dim patch_size sliding_window state_size
        mamba_d_state mamba_chunk_size chunk_size linear_key_head_dim linear_value_head_dim
        num_conv_pos_embeddings""",
    16: "kv_lora_rank q_lora_rank mamba_d_head num_mel_bins",
    32: """hidden_size n_embd d_model dim emb_dim embed_dim embedding_size word_embed_proj_dim
        projection_dim pooler_hidden_size attention_hidden_size lru_width""",
    48: """intermediate_size d_ff ffn_dim d_inner hidden_dim encoder_ffn_dim decoder_ffn_dim
        moe_intermediate_size shared_expert_intermediate_size ffn_hidden_size""",
}
SMALL = {name: size for size, names in SIZES.items() for name in names.split()}
SMALL |= {"image_size": IMAGE, "vocab_size": VOCABULARY}
TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def _shrunk(options):
    layers = {options.get(name) for name in ("num_hidden_layers", "num_layers", "n_layer")}
    small = {}
    for name, value in options.items():
        if isinstance(value, dict) and name.endswith("config"):
            value = _shrunk(value)
        elif name in ("out_features", "out_indices", "stage_names"):
            continue
        elif name == "depths":
            value = [1] * len(value)
        elif name in TOKENS:
            value = TOKENS[name]
        elif name in SMALL and type(value) is int:
            value = min(value, SMALL[name])
        elif isinstance(value, list) and len(value) in layers and len(value) > 2:
            value = [value[0], next((kind for kind in value if kind != value[0]), value[0])]
        small[name] = value
    return small


def config(kind, **changes):
    usual = hf.AutoConfig.for_model(kind)
    start = {"decoder_start_token_id": 1} if usual.is_encoder_decoder else {}
    return type(usual)(**_shrunk(usual.to_dict()) | start | changes)


def inputs(model):
    """A batch of two. The first text is padded on the left."""
    accepted = inspect.signature(model.forward).parameters
    ids = torch.randint(3, VOCABULARY, (2, LENGTH))
    mask = torch.ones_like(ids)
    mask[0, :3] = 0
    batch = {}
    if "input_ids" in accepted:
        batch |= {"input_ids": ids, "attention_mask": mask}
    if "pixel_values" in accepted and not model.can_generate():
        batch["pixel_values"] = torch.randn(2, 3, 2 * IMAGE, 2 * IMAGE)
        if getattr(getattr(model.config, "vision_config", model.config), "image_size", 0) == IMAGE:
            batch["pixel_values"] = batch["pixel_values"][..., :IMAGE, :IMAGE]
    if "input_values" in accepted:
        batch["input_values"] = torch.randn(2, 4000)
    if "decoder_input_ids" in accepted:
        batch["decoder_input_ids"] = ids[:, :5].clone()
    return {name: value for name, value in batch.items() if name in accepted}


def gradient_norms(model):
    return torch.stack([p.grad.norm() for p in model.parameters() if p.grad is not None])
