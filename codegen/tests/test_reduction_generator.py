"""A bad reduction fails with its file, line and cause, and like ones share their kernels."""

import pytest

from codegen import reductions
from codegen.schema import load_schema
from codegen.signature import SchemaError

SUM = "identity: 0, combine: a + b"


def entry(rule, name="f", arguments="Tensor input"):
    return f"- op: {name}({arguments}) -> Tensor\n  reduce: {{dtypes: [floating], {rule}}}\n"


def render(folder, text):
    (folder / "tiny.yaml").write_text(text)
    return reductions.render(load_schema(folder))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (entry("identity: 0"), "needs combine"),
        (entry("identity: least, combine: a + b"), "unknown identity 'least'"),
        (entry("identity: [0], combine: a + b"), "unknown identity"),
        (entry("identity: 0, combine: a + c"), "'c' is not"),
        (entry(f"{SUM}, finish: a"), "'a' is not"),
        (entry(f"{SUM}, map: bessel_j0(input), simd: true"), "no vector form"),
        (entry(f"{SUM}, result: wide"), "unknown result 'wide'"),
        (entry(f"{SUM}, smid: true"), "unknown reduce key 'smid'"),
        (entry(SUM, arguments="Tensor input, float scale"), "only dim, keepdim and dtype"),
    ],
)
def test_a_bad_entry_is_blamed(tmp_path, text, cause):
    with pytest.raises(SchemaError, match=rf"tiny\.yaml:1: f: .*{cause}"):
        render(tmp_path, text)


def test_entries_that_differ_only_in_their_finish_share_kernels(tmp_path):
    rule = f"{SUM}, simd: true"
    files = render(tmp_path, entry(rule) + entry(f"{rule}, finish: total / count", "g"))
    assert files["generated/isa/reduce_kernels.cpp"].count("struct Fold") == 1
    assert files["generated/reduce_runners.cpp"].count("run_reduction(") == 2
