"""One entry of a three-op schema gives all that there is of its op."""

import ast
import doctest

import pytest

from codegen.__main__ import TARGETS, generate
from codegen.schema import load_schema

OTHERS = """
- op: mul.Tensor(Tensor input, Tensor other) -> Tensor
  doc: The product.
  variants: [function, method]
  pointwise: {dtypes: [floating], expr: input * other}
  partials: {input: other, other: input}

- op: twice(Tensor input) -> Tensor
  doc: Each element doubled.
  variants: [function]
  composite: ops.mul(input, 2)
"""
CUBE = """
- op: cube(Tensor input) -> Tensor
  doc: |
    The third power of each element.

    >>> tcore.cube(tcore.tensor([2.0]))
    tensor([8.])
  variants: [function, method, inplace, out]
  aliases: [third_power]
  pointwise: {dtypes: [floating], expr: input * input * input, simd: true}
  partials: {input: input * input * 3}
"""


def generate_all(folder, text):
    (folder / "powers.yaml").write_text(text)
    schema = load_schema(folder)
    return {path: text for target in TARGETS for path, text in generate(target, schema).items()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return generate_all(tmp_path_factory.mktemp("schema"), OTHERS + CUBE)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("python/_functions.py", 'cube = _bind("cube", "cube", "tcore")'),
        ("python/_functions.py", 'third_power = _bind("cube", "third_power", "tcore")'),
        ("python/_methods.py", '_bind("cube_", "cube_")'),
        ("generated/powers_table.cpp", "cube.out(Tensor input, *, Tensor(a!) out) -> Tensor(a!)"),
        ("generated/powers_table.cpp", "run::cube_default"),
    ],
)
def test_binding(files, path, expected):
    assert expected in files[path]


def test_kernel(files):
    kernels = files["generated/isa/pointwise_kernels.cpp"]
    assert "return mul(mul(x[0], x[0]), x[0]);" in kernels
    assert "TC_ACTIVE_ISA(cube_default_kernels)" in files["generated/powers_pointwise.cpp"]


def test_gradient_is_a_rule_that_calls_a_fused_kernel(files):
    kernels = files["generated/isa/pointwise_kernels.cpp"]
    assert "return mul(x[0], mul(mul(x[1], x[1]), constant<V>(3.0)));" in kernels
    rules = files["generated/rules.cpp"]
    assert '"cube(Tensor input) -> Tensor", "CubeBackward0"' in rules
    assert '"cube_grad_input(Tensor grad, Tensor input) -> Tensor"' in rules


@pytest.mark.parametrize(
    ("stub", "expected"),
    [
        (
            "_functions",
            "def cube(input: _Tensor | _complex, *, out: _Tensor | None=...) -> _Tensor",
        ),
        ("_methods", "def cube_(_self, /) -> _Tensor"),
        ("_op_types", "cube: _cube__Packet"),
    ],
)
def test_stub(files, stub, expected):
    assert expected in ast.unparse(ast.parse(files[f"python/{stub}.pyi"]))


def test_reference_page(files):
    page = files["powers.md"]
    assert "tcore.cube(input, *, out=None)\nTensor.cube()\nTensor.cube_()" in page
    assert "The third power of each element." in page
    assert "powers" in files["index.md"]
    block = page.partition("```pycon\n")[2].partition("```")[0]
    (example,) = doctest.DocTestParser().get_examples(block)
    assert (example.source, example.want) == ("tcore.cube(tcore.tensor([2.0]))\n", "tensor([8.])\n")


def test_nothing_of_the_op_remains_without_its_entry(tmp_path):
    files = generate_all(tmp_path, OTHERS)
    assert [path for path, text in files.items() if "cube" in text.lower()] == []
