import pytest

from codegen.__main__ import generate, write
from codegen.schema import load_schema
from codegen.signature import SchemaError, parse_signature

GOOD = "- op: first(Tensor input) -> Tensor\n  composite: input\n"


@pytest.mark.parametrize(
    "text",
    [
        "f() -> ()",
        "f.dim(Tensor(a!) input, int[1]? dim=None, *, Dtype dtype=int64) -> Tensor(a!)",
        "f(Tensor?[] items, int[2] pad=[0, 1], str mode='x') -> (Tensor values, Tensor[] rest)",
    ],
)
def test_a_signature_prints_as_it_was_written(text):
    assert str(parse_signature(text)) == text


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("op: f(Tensr x) -> Tensor", "unknown type 'Tensr'"),
        ("op: f(int n=1.5) -> Tensor", "default of 'int n=1.5'"),
        ("op: f(Tensor x)", "not of the form"),
        ("op: f(Tensor x) -> Tensor", "needs one of"),
        ("op: f(Tensor x) -> Tensor\n  kernal: f", "unknown key 'kernal'"),
        ("op: f(Tensor x) -> Tensor\n  kernel: f\n  variants: function", "must be a list"),
        ("op: f(Tensor x) -> Tensor\n  kernel: f\n  variants: [function]", "needs a `doc`"),
        ("op: f(Tensor x) -> Tensor\n  kernel: f\n  vjp: {y: grad}", "derivative for 'y'"),
        ("op: f(Tensor x) -> Tensor\n  composite: x + y", "unknown name 'y'"),
        ("op: f(Tensor x) -> Tensor\n  composite: x +", "cannot parse"),
        ("op: first(Tensor x) -> Tensor\n  composite: x", "already defined at ops.yaml:1"),
        ("op: a: b", "not allowed"),
    ],
)
def test_a_bad_entry_is_refused_with_its_file_line_and_cause(tmp_path, entry, cause):
    (tmp_path / "ops.yaml").write_text(f"{GOOD}- {entry}\n")
    with pytest.raises(SchemaError, match=f"^ops.yaml:3: .*{cause}"):
        generate("tcore", load_schema(tmp_path))


def test_writing_touches_only_changed_files_and_removes_only_its_own(tmp_path):
    (tmp_path / "other").write_text("")
    write(tmp_path, {"same": "1", "changed": "1", "stale": "1"})
    before = (tmp_path / "same").stat().st_mtime_ns
    write(tmp_path, {"same": "1", "changed": "2"})
    assert (tmp_path / "same").stat().st_mtime_ns == before
    assert (tmp_path / "changed").read_text() == "2"
    assert (tmp_path / "other").exists() and not (tmp_path / "stale").exists()
