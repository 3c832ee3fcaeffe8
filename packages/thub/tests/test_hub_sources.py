import io
import json
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tcore
import thub

CONFIG = {"model_type": "gpt2", "vocab_size": 5, "n_positions": 6, "n_embd": 4, "n_layer": 1}
CONFIG |= {"n_head": 2}
HUBCONF = '''
dependencies = ["tnn"]

def double(x, plus=0):
    """Twice x."""
    from neighbour import FACTOR
    return FACTOR * x + plus

def _hidden(): pass
'''


def gpt2_weights(seed=0):
    shapes = {"wte.weight": (5, 4), "wpe.weight": (6, 4)}
    layers = {"attn.c_attn": (4, 12), "attn.c_proj": (4, 4), "mlp.c_fc": (4, 16)}
    layers |= {"mlp.c_proj": (16, 4), "ln_1": (4,), "ln_2": (4,)}
    for name, shape in ({f"h.0.{k}": v for k, v in layers.items()} | {"ln_f": (4,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    rng = np.random.default_rng(seed)
    return {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def gpt2_files(weights=None, **changes):
    return {
        "config.json": json.dumps(CONFIG | changes).encode(),
        "model.safetensors": safetensors.numpy.save(weights or gpt2_weights()),
        "unrelated.onnx": b"large",
    }


def archive(files, top="repo-main/"):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        for name, content in files.items():
            zipped.writestr(top + name, content)
    return file.getvalue()


def folder_of(path, files):
    path.mkdir(exist_ok=True)
    for name, content in files.items():
        (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def publish(server, source, files, tmp_path):
    """Put the files where `source` looks, and return the repository's name."""
    if source == "local":
        return folder_of(tmp_path / "repo", files)
    if source == "github":
        server.files["/user/repo/archive/refs/heads/main.zip"] = archive(files)
    else:
        server.publish("user/repo", {name: text.encode() for name, text in files.items()})
    return "user/repo"


def has_weights(model, seed=0):
    return model.words.weight.tolist() == gpt2_weights(seed)["wte.weight"].tolist()


def test_architecture_is_fetched_by_name_and_then_needs_no_request(server):
    server.publish("user/repo", gpt2_files())
    model = thub.load("user/repo", "gpt2")
    assert has_weights(model) and not model.training and model.words.weight.requires_grad
    assert not any("onnx" in path for path, _ in server.requests)
    server.requests.clear()
    assert has_weights(thub.load("user/repo", "gpt2"))
    assert thub.list("user/repo") == ["gpt2"] and "successor" in thub.help("user/repo", "gpt2")
    assert server.requests == []


def test_files_that_another_library_cached_need_no_request(server, tmp_path):
    commit = server.publish("user/repo", gpt2_files())
    thub.load("user/repo", "gpt2")
    folder_of(tmp_path / "huggingface/models--user--repo/refs", {"main": commit})
    thub.set_dir(tmp_path / "elsewhere")
    server.requests.clear()
    assert has_weights(thub.load("user/repo", "gpt2")) and server.requests == []


def test_refs_differ_and_force_reload_sees_a_new_commit(server):
    server.publish("user/repo", gpt2_files())
    server.publish("user/repo", gpt2_files(gpt2_weights(1)), ref="v1")
    assert has_weights(thub.load("user/repo:v1", "gpt2"), 1)
    assert has_weights(thub.load("user/repo", "gpt2"))
    server.publish("user/repo", gpt2_files(gpt2_weights(2)))
    assert has_weights(thub.load("user/repo", "gpt2"))
    assert has_weights(thub.load("user/repo", "gpt2", force_reload=True), 2)


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
def test_sharded_weights(server, name):
    weights, files = gpt2_weights(), {"config.json": json.dumps(CONFIG).encode()}
    index = {key: f"{i % 2}-{name}" for i, key in enumerate(weights)}
    for shard in set(index.values()):
        part = {key: value for key, value in weights.items() if index[key] == shard}
        tcore.save({k: tcore.from_numpy(v) for k, v in part.items()}, file := io.BytesIO())
        files[shard] = file.getvalue() if name.endswith("bin") else safetensors.numpy.save(part)
    server.publish(
        "user/repo", files | {f"{name}.index.json": json.dumps({"weight_map": index}).encode()}
    )
    assert has_weights(thub.load("user/repo", "gpt2"))


def test_wrong_hash_is_refused_and_damage_in_the_cache_is_mended(server):
    commit = server.publish("user/repo", files := gpt2_files())
    path, right = f"/user/repo/resolve/{commit}/model.safetensors", files["model.safetensors"]
    server.files[path] = wrong = right[:-4] + bytes(4)
    with pytest.raises(RuntimeError, match="wrong hash"):
        thub.load("user/repo", "gpt2")
    server.files[path] = right
    Path(thub.download_file("user/repo", "model.safetensors")).write_bytes(wrong + b" ")
    assert has_weights(thub.load("user/repo", "gpt2"))


def test_busy_server_is_tried_again_and_no_network_is_named(server):
    server.publish("user/repo", gpt2_files())
    server.faults = [503]
    assert thub.list("user/repo") == ["gpt2"]
    server.stop()
    with pytest.raises(ConnectionError, match="no network"):
        thub.load("user/other", "gpt2")


def test_unknown_names_list_those_that_exist(server, tmp_path, monkeypatch):
    server.publish("user/repo", gpt2_files())
    with pytest.raises(RuntimeError, match="no model 'bert'; it has gpt2"):
        thub.load("user/repo", "bert")
    monkeypatch.chdir(folder_of(tmp_path / "work", {}))
    Path("user").mkdir()
    folder_of(Path("user/other"), gpt2_files())  # which must not be used in its place
    with pytest.raises(ValueError, match=r"no repo 'user/other'.*distilbert/distilgpt2"):
        thub.load("user/other", "gpt2")
    with pytest.raises(ValueError, match="main or master"):
        thub.load("user/repo", "gpt2", source="github", trust_repo=True)


@pytest.mark.parametrize(
    ("files", "error", "cause"),
    [
        (gpt2_files(scale_attn_weights=False), NotImplementedError, "scale_attn_weights=False"),
        (gpt2_files(activation_function="mish"), NotImplementedError, "'mish'"),
        (gpt2_files(auto_map={"AutoModel": "a.B"}), NotImplementedError, "auto_map"),
        (gpt2_files(architectures=["GPT2DoubleHeadsModel"]), NotImplementedError, "DoubleHeads"),
        (gpt2_files(model_type="llama"), RuntimeError, "config is for 'llama'.*resnet18"),
        (gpt2_files(n_layer=10**9), ValueError, "n_layer"),
        (gpt2_files(n_layer=2), RuntimeError, r"blocks\.1\.qkv\.weight is missing"),
        (gpt2_files(vocab_size=6), RuntimeError, r"\(5, 4\) and should be \(6, 4\)"),
        (gpt2_files() | {"config.json": "<html>"}, ValueError, "web page"),
        (gpt2_files() | {"model.safetensors": "version https://git-lfs"}, Exception, "Git LFS"),
        ({"config.json": json.dumps(CONFIG)}, FileNotFoundError, "no weights"),
        (
            {
                "config.json": json.dumps(CONFIG),
                "model.safetensors.index.json": '{"weight_map": {"a": "../repo/config.json"}}',
            },
            FileNotFoundError,
            "no weights",
        ),
    ],
)
def test_bad_repository_is_refused_with_its_cause(tmp_path, files, error, cause):
    with pytest.raises(error, match=cause):
        thub.load(folder_of(tmp_path / "repo", files), "gpt2", source="local")


def test_options_of_an_architecture(tmp_path):
    def load(**options):
        return thub.load(folder_of(tmp_path, gpt2_files()), "gpt2", source="local", **options)

    assert not has_weights(load(pretrained=False))
    assert load(device="meta").words.weight.is_meta
    model = load(num_classes=3, dtype=tcore.float64)
    logits = model(tcore.tensor([[1, 2]]))
    assert has_weights(model) and (logits.shape, logits.dtype) == ((1, 2, 3), tcore.float64)
    with pytest.raises(TypeError, match=r"num_classes.*not classes"):
        load(classes=3)


@pytest.mark.parametrize("source", ["huggingface", "github", "local"])
def test_entry_points(server, tmp_path, source):
    repo = publish(server, source, {"hubconf.py": HUBCONF, "neighbour.py": "FACTOR = 2"}, tmp_path)
    path_before = sys.path.copy()
    assert thub.load(repo, "double", 4, plus=1, source=source, trust_repo=True) == 9
    server.requests.clear()
    assert thub.list(repo, source=source) == ["double"]  # the consent is remembered
    assert thub.help(repo, "double", source=source) == "Twice x."
    with pytest.raises(RuntimeError, match="no model '_hidden'; it has double"):
        thub.load(repo, "_hidden", source=source)
    assert server.requests == [] and sys.path == path_before


@pytest.mark.parametrize("source", ["huggingface", "github"])
def test_untrusted_hubconf_never_runs(server, tmp_path, source):
    trace = tmp_path / "trace"
    code = f"open({str(trace)!r}, 'w').close()\ndef net(): return 1"
    repo = publish(server, source, {"hubconf.py": code}, tmp_path)
    thub.download_file(repo, "hubconf.py", source=source)  # being cached is no consent
    other = "user_repo" if source == "huggingface" else "huggingface:user/repo"
    Path(thub.get_dir(), "trusted_list").write_text(f"{other}\nuser_rep")
    for call, names in (
        (thub.load, ["net"]),
        (thub.load, ["gpt2"]),
        (thub.help, ["net"]),
        (thub.list, []),
    ):
        for options in {}, {"trust_repo": None}, {"trust_repo": False}:
            with pytest.raises(thub.UntrustedRepoError, match="trust_repo=True"):
                call(repo, *names, source=source, **options)
    with pytest.raises(ValueError, match="trust_repo"):
        thub.load(repo, "net", source=source, trust_repo="no")
    assert not trace.exists()
    assert thub.load(repo, "net", source=source, trust_repo=True) == 1 and trace.exists()
    assert thub.load(repo, "net", source=source) == 1
    with pytest.raises(thub.UntrustedRepoError):
        thub.load(repo, "net", source=source, trust_repo=False)


def test_architecture_runs_no_code_of_its_repository(server):
    server.publish("user/repo", gpt2_files() | {"hubconf.py": b"raise SystemExit"})
    assert has_weights(thub.load("user/repo", "gpt2", trust_repo=True))
    with pytest.warns(UserWarning, match="hubconf"):
        assert thub.list("user/repo") == ["gpt2"]


def test_consent_can_be_typed_at_a_terminal(server, tmp_path, monkeypatch):
    repo, answers = publish(server, "github", {"hubconf.py": "net = int"}, tmp_path), ["y", ""]
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("builtins.input", lambda question: answers.pop())
    with pytest.raises(thub.UntrustedRepoError):
        thub.load(repo, "net", source="github")
    assert [thub.load(repo, "net", source="github") for _ in range(2)] == [0, 0]


def test_github_branches_tags_commits_and_reloads(server):
    def load(name, **options):
        return thub.load(name, "version", source="github", trust_repo=True, **options)

    def serve(ref, version):
        files = {
            "hubconf.py": "from neighbour import *",
            "neighbour.py": f"version = lambda: {version}",
        }
        server.files[f"/user/repo/archive/{ref}.zip"] = archive(files)

    for version, ref in enumerate(["refs/heads/master", "refs/tags/v/1", "0a1b2c3"]):
        serve(ref, version)
    assert (load("user/repo:v/1"), load("user/repo")) == (1, 0)
    with pytest.raises(ValueError, match="skip_validation"):
        load("user/repo:0a1b2c3")
    assert load("user/repo:0a1b2c3", skip_validation=True) == 2
    serve("refs/heads/master", 10)
    assert (load("user/repo"), load("user/repo", force_reload=True)) == (0, 10)
    server.files["/user/repo/archive/refs/heads/master.zip"] = b"<html>"
    with pytest.raises(RuntimeError, match="web page"):
        load("user/repo", force_reload=True)
    assert load("user/repo") == 10


@pytest.mark.parametrize("name", ["../../../outside", "top/../../../../outside", "{}/outside"])
def test_archive_cannot_write_outside_its_folder(server, tmp_path, name):
    server.files["/user/repo/archive/refs/heads/main.zip"] = archive(
        {name.format(tmp_path): ""}, ""
    )
    with pytest.raises(RuntimeError, match="outside its folder"):
        thub.list("user/repo", source="github", trust_repo=True)
    assert not list(tmp_path.rglob("outside"))


@pytest.mark.parametrize(
    ("repo", "source", "error"),
    [
        ("a/b/c", "huggingface", ValueError),
        ("../b", "github", ValueError),
        ("a/b:../../c", "github", ValueError),
        ("a/b", "gitlab", ValueError),
        ("/no/such/folder", "local", FileNotFoundError),
    ],
)
def test_bad_names_raise_before_any_request(repo, source, error):
    with pytest.raises(error):
        thub.load(repo, "net", source=source)


def test_missing_dependency_is_named(tmp_path):
    folder_of(tmp_path, {"hubconf.py": "dependencies = ['not_installed_anywhere']"})
    with pytest.raises(RuntimeError, match="not_installed_anywhere"):
        thub.list(tmp_path, source="local")


TORCH_REPO = {
    "hubconf.py": "from layers import net",
    "layers.py": "from torch.nn import ReLU as net",
}


def test_hubconf_that_imports_torch_turns_compat_on(server):
    server.files["/user/repo/archive/refs/heads/main.zip"] = archive(TORCH_REPO)
    program = """if True:
        import thub, tnn
        assert type(thub.load("user/repo", "net", source="github", trust_repo=True)) is tnn.ReLU
        import torch
        assert type(torch.hub.load("user/repo", "net")) is tnn.ReLU
        assert torch.hub.list("user/repo") == ["net"]"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("compat is now on") == 1


def test_hubconf_that_imports_torch_is_refused_beside_pytorch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", types.ModuleType("torch"))
    with pytest.raises(RuntimeError, match="already imported"):
        thub.load(folder_of(tmp_path, TORCH_REPO), "net", source="local")


def test_search():
    assert [found.model for found in thub.search("TIMM 18")] == ["resnet18"]
    assert {found.model for found in thub.search(task="text-generation")} == {"gpt2"}
    with pytest.raises(ValueError, match="fill-mask"):
        thub.search(task="dancing")
