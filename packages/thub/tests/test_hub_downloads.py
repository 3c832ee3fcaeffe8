import argparse
import hashlib
import io
import pickle
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError

import pytest

import tcore
import thub
from thub import _download

BODY = bytes(range(256)) * 20


def checkpoint(value):
    tcore.save({"value": value, "padding": tcore.zeros(1000)}, file := io.BytesIO())
    return file.getvalue()


def zipped(**files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def value_at(server, path, **options):
    return thub.load_state_dict_from_url(server.url + path, progress=False, **options)["value"]


def cached():
    found = Path(thub.get_dir()).rglob("*")
    return [path.name for path in found if path.is_file() and path.suffix not in (".lock", ".url")]


@pytest.mark.parametrize("ranges", [True, False])
def test_dropped_download_goes_on_where_it_stopped(server, tmp_path, ranges):
    server.files["/a"], server.ranges = BODY, ranges
    server.faults = ["drop", 503, "drop"] if ranges else ["drop"]
    thub.download_url_to_file(f"{server.url}/a", tmp_path / "a", progress=False)
    assert (tmp_path / "a").read_bytes() == BODY
    asked = [None, "bytes=1000-", "bytes=1000-", "bytes=2000-"]
    assert [span for _, span in server.requests] == (asked if ranges else asked[:2])


@pytest.mark.parametrize(
    ("tags", "body", "span"),
    [(True, BODY, "bytes=1000-"), (True, BODY[::-1], "bytes=1000-"), (False, BODY[::-1], None)],
    ids=["same", "changed", "unknown"],
)
def test_later_call_resumes_only_the_same_version(server, tmp_path, tags, body, span):
    server.files["/a"], server.faults, server.tags = BODY, ["drop", 503, 503], tags
    (target := tmp_path / "a").write_bytes(b"old")
    with pytest.raises(ConnectionError, match="503"):
        thub.download_url_to_file(f"{server.url}/a", target, progress=False)
    assert target.read_bytes() == b"old"
    server.files["/a"] = body
    thub.download_url_to_file(f"{server.url}/a", target, progress=False)
    assert target.read_bytes() == body and server.requests[-1][1] == span


def test_pauses_grow_and_a_missing_file_is_not_asked_for_again(server, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(_download, "PAUSES", (1, 2, 4))
    monkeypatch.setattr(_download.time, "sleep", pauses.append)
    server.faults = [500, 429]
    with pytest.raises(HTTPError, match=r"404.*/gone$"):
        thub.download_url_to_file(f"{server.url}/gone?token=secret", tmp_path / "a")
    assert pauses == [1, 2] and len(server.requests) == 3


def test_no_network_is_named(server):
    server.stop()
    with pytest.raises(thub.DownloadError, match="no network"):
        value_at(server, "/a.pt")


def test_progress_is_shown_on_request(server, tmp_path, capsys):
    server.files["/a"] = BODY
    thub.download_url_to_file(f"{server.url}/a", tmp_path / "a", progress=False)
    assert capsys.readouterr().err == ""
    thub.download_url_to_file(f"{server.url}/a", tmp_path / "a")
    assert "100%" in capsys.readouterr().err


def test_hash_is_checked(server):
    name = f"/net-b0.v2-{hashlib.sha256(checkpoint(1)).hexdigest()[:8]}.pt"
    server.files[name] = checkpoint(2)
    with pytest.raises(RuntimeError, match="SHA-256"):
        value_at(server, name, check_hash=True)
    assert cached() == []
    assert value_at(server, name) == 2
    server.files[name] = checkpoint(1)
    assert value_at(server, name, check_hash=True) == 1
    with pytest.raises(ValueError, match="check_hash"):
        value_at(server, "/plain.pt", check_hash=True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (checkpoint(1)[:-50], "truncated"),
        (checkpoint(1).replace(bytes(999), b"\1" * 999, 1), "checksum"),
        (checkpoint(argparse.Namespace()).replace(bytes(999), b"\1" * 999, 1), "checksum"),
        (zipped(a=b"", b=b""), "2 files"),
        (zipped(**{"../a.pt": checkpoint(1)}), "outside"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_is_named_by_its_url_and_not_cached(server, body, cause):
    server.files["/a.pt"] = body
    with pytest.raises(Exception, match=f"{server.url}/a.pt.*{cause}"):
        value_at(server, "/a.pt")
    assert cached() == []


def test_zipped_checkpoint(server):
    server.files["/a.zip"] = zipped(**{"inner/a.pt": checkpoint(7)})
    assert [value_at(server, "/a.zip") for _ in range(2)] == [7, 7]
    assert len(server.requests) == 1


def test_code_in_a_checkpoint_needs_consent_but_no_second_download(server):
    server.files["/a.pt"] = checkpoint(argparse.Namespace(a=1))
    with pytest.raises(pickle.UnpicklingError, match="Namespace"):
        value_at(server, "/a.pt")
    assert value_at(server, "/a.pt", weights_only=False).a == 1
    assert len(server.requests) == 1


def test_each_url_is_fetched_once_even_with_one_name_and_many_threads(server):
    server.files = {f"/{n}/model.pt": checkpoint(n) for n in range(3)}
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda n: value_at(server, f"/{n % 3}/model.pt"), range(12))
    assert list(found) == [0, 1, 2] * 4
    assert len(server.requests) == 3


def test_file_that_pytorch_left_is_used_or_if_damaged_replaced(server):
    (folder := Path(thub.get_dir(), "checkpoints")).mkdir(parents=True)
    (folder / "a.pt").write_bytes(checkpoint(1))
    (folder / "b.pt").write_bytes(checkpoint(1)[:500])
    server.files["/b.pt"] = checkpoint(2)
    assert (value_at(server, "/a.pt"), value_at(server, "/b.pt")) == (1, 2)
    assert server.requests == [("/b.pt", None)]


def test_cache_of_the_first_release_is_still_used(tmp_path, monkeypatch):
    """The folder is stored data: never write it again. Any request would fail the test."""
    shutil.copytree(
        Path(__file__).with_name("fixtures") / "first_cache", tmp_path / "cache", symlinks=True
    )
    thub.set_dir(tmp_path / "cache" / "hub")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache" / "huggingface"))
    for n in 1, 2:
        state = thub.load_state_dict_from_url(f"https://example.com/v{n}/model.pt")
        assert state["version"].item() == n
    assert thub.load("owner/repo", "answer", source="github") == 42
    model = thub.load("user/tiny", "gpt2")
    assert model.words.weight.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert model.preprocessing.max_length == 4
