"""A bad pointwise entry fails with its file, line and cause."""

import pytest

from codegen import pointwise
from codegen.schema import load_schema
from codegen.signature import SchemaError


def schema_with(folder, keys):
    entry = f"- op: f(Tensor input, Scalar scale=1) -> Tensor\n  {keys}\n"
    (folder / "tiny.yaml").write_text(f"# A comment.\n{entry}")
    return load_schema(folder)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("expr: input +", "cannot parse"),
        ("expr: inptu", "'inptu' is not a numeric argument"),
        ("expr: gamma(input)", "cannot call 'gamma'"),
        ("expr: 'exp(input, 2)'", "exp takes 1 arguments, not 2"),
        ("expr: input % 2", "cannot be part of a kernel"),
        ("expr: 1 if input > 0 else 0", "use where"),
        ("expr: i0(input), simd: true", "no vector form"),
        ("expr: tanh(input), simd_complex: true", "no vector form"),
        ("expr: input, result: float", "unknown result 'float'"),
        ("expr: input, smid: true", "unknown pointwise key 'smid'"),
        ("expr: input, promotes: [other]", "unknown promoted argument 'other'"),
        ("expr: input, choices: [a]", "one string argument"),
        ("simd: true", "needs `expr`"),
    ],
)
def test_a_bad_entry_is_blamed(tmp_path, rule, cause):
    schema = schema_with(tmp_path, f"pointwise: {{dtypes: [floating], {rule}}}")
    with pytest.raises(SchemaError, match=rf"tiny\.yaml:2: f: .*{cause}"):
        pointwise.render(schema)


@pytest.mark.parametrize(
    ("partial", "fused"),
    [
        ("1", None),
        ("result", None),
        ("grad if scale == 1 else grad * -scale", None),
        ("1 - result * result", ["grad", "result"]),
        ("scale * exp(input)", ["grad", "input", "scale"]),
    ],
)
def test_a_partial_is_fused_only_if_it_would_take_several_ops(tmp_path, partial, fused):
    keys = f"pointwise: {{dtypes: [floating], expr: input}}\n  partials: {{input: {partial}}}"
    added = schema_with(tmp_path, keys).entries[1:]
    assert [[a.name for a in entry.op.arguments] for entry in added] == ([fused] if fused else [])
