import pytest

from codegen import derivatives
from codegen.schema import load_schema
from codegen.signature import SchemaError

SCHEMA = """\
- op: stretch.one(Tensor input, int size, float by=2.0) -> Tensor
  kernel: stretch

- op: stretch.many(Tensor input, int[] size) -> Tensor
  kernel: stretch

- op: blend(Tensor input, Tensor[] others) -> Tensor
  kernel: blend
  vjp: {{input: "{formula}"}}
"""


@pytest.fixture
def render(tmp_path):
    def run(formula):
        (tmp_path / "toy.yaml").write_text(SCHEMA.format(formula=formula))
        return derivatives.render(load_schema(tmp_path))["generated/rules.cpp"]

    return run


@pytest.mark.parametrize(
    ("formula", "present", "absent"),
    [
        ("stretch(grad, input.shape)", ["stretch.many(", "kShape"], ["stretch.one(", "kValue"]),
        ("stretch(grad, size=len(others))", ["stretch.one(", "double_value(2.0)"], ["kValue"]),
        ("stretch(result, others.sizes(0))", ["{true, 0, kValue}", "kShapes"], ["stretch.one("]),
    ],
)
def test_overloads_defaults_and_what_to_save_are_settled_when_generating(
    render, formula, present, absent
):
    text = render(formula)
    assert [piece for piece in present if piece not in text] == []
    assert [piece for piece in absent if piece in text] == []


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("shrink(grad)", "calls shrink, which is no op"),
        ("stretch(grad, 0.5)", r"calls stretch\(Tensor, float\)"),
        ("stretch(grad, length)", "uses 'length'"),
        ("stretch(grad, input.colour)", r"reads \.colour"),
        ("others", "not a tensor"),
        ("grad @ input", "cannot use"),
    ],
)
def test_bad_formula_gives_its_file_line_and_cause(render, formula, cause):
    with pytest.raises(SchemaError, match=f"toy.yaml:7: blend: .*{cause}"):
        render(formula)


def test_formula_on_a_native_composite_is_refused(tmp_path):
    entry = "- op: same(Tensor input) -> Tensor\n  compose: same\n  vjp: {input: grad}\n"
    (tmp_path / "toy.yaml").write_text(entry)
    with pytest.raises(SchemaError, match=r"toy\.yaml:1: same: this op gets"):
        derivatives.render(load_schema(tmp_path))
