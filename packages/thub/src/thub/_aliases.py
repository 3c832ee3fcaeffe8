"""The part of PyTorch that this package plays under `tcore.compat`."""

ALIASES = {
    "torch.hub": "thub.torch_hub",
    "torch.utils.model_zoo.load_url": "thub:load_state_dict_from_url",
    "torch.utils.model_zoo.tqdm": "thub.torch_hub:tqdm",
}
