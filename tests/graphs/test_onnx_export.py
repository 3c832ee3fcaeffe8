"""The arguments of `export`, its files and its refusals."""

import io
import subprocess
import sys
import warnings

import onnx
import pytest
from runtimes import exported, session

import tautograd
import tcore
import tnn
from tcore.testing import assert_close
from tnn.jit import TracerWarning
from tnn.onnx import Dim, OnnxExporterError, TrainingMode, _program, export
from tnn.onnx.errors import UnsupportedOperatorError

pytestmark = pytest.mark.filterwarnings("error")


def shapes(described):
    return {
        each.name: [dim.dim_param or dim.dim_value for dim in each.type.tensor_type.shape.dim]
        for each in described
    }


def test_names_and_axes_are_declared():
    axes = {"x": {0: "batch"}, "y": [1]}
    options = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": axes}
    model = export(tnn.Linear(2, 3), tcore.ones(4, 5, 2), opset_version=15, **options).model_proto
    assert shapes(model.graph.input) == {"x": ["batch", 5, 2]}
    assert shapes(model.graph.output) == {"y": ["batch", "y_dynamic_axes_1", 3]}
    assert {tensor.name for tensor in model.graph.initializer} == {"weight", "bias"}
    assert (model.opset_import[0].version, model.producer_name) == (15, "tnn")


def nested(pair, scale, *, table):
    return {"sum": pair[0] + table["a"], "rest": [pair[1] * scale, None, pair[0]]}


@pytest.mark.parametrize("by_name", [False, True])
def test_nested_and_keyword_arguments_are_flattened(by_name):
    batch = Dim("batch", min=1, max=9)
    spec = {"pair": [{0: batch}, [Dim.AUTO]], "scale": None, "table": {"a": {-1: batch}}}
    a, b, c = tcore.randn(3, 2)
    spec = spec if by_name else tuple(spec.values())
    program = export(nested, ((a, b), 2), kwargs={"table": {"a": c}}, dynamic_shapes=spec)
    declared = shapes(program.model_proto.graph.input)
    assert declared == {"pair_0": ["batch"], "pair_1": ["pair_1_dim_0"], "table_a": ["batch"]}
    a, b, c = tcore.randn(3, 5)
    assert_close(program((a, b), 2, table={"a": c}), (a + c, b * 2, a))


def test_without_dynamo_a_last_dict_has_keywords_and_nothing_is_returned():
    x, file = tcore.ones(1), io.BytesIO()
    assert export(lambda a, b=None: a + b, (x, {"b": x}), file, dynamo=False) is None
    assert [each.name for each in session(file.getvalue()).get_inputs()] == ["a", "b"]


def test_one_name_for_sizes_that_differ_does_not_make_them_equal():
    def sizes(a, b):
        return a.size(0), b.size(0)

    run = exported(sizes, (tcore.ones(2), tcore.ones(3)), dynamic_shapes=[["n"], ["n"]])
    assert [size.item() for size in run(tcore.ones(4), tcore.ones(5))] == [4, 5]


def test_the_model_is_exported_for_evaluation_and_left_as_it_was():
    model, x = (
        tnn.Sequential(tnn.BatchNorm1d(2), tnn.Dropout(), tnn.ReLU().eval()),
        tcore.rand(4, 2),
    )
    program = export(model, x, verify=True)
    with pytest.warns(TracerWarning, match="writes to 0.num_batches_tracked"):
        export(model, x, training=TrainingMode.TRAINING)
    assert [module.training for module in model.modules()] == [True, True, True, False]
    assert model[0].num_batches_tracked == 0 and not model[0].running_mean.any()
    assert_close(program(x)[0], model.eval()(x))


def test_the_example_is_not_written_to():
    x = tcore.ones(1)
    assert export(lambda x: x.add_(tnn.onnx.is_in_onnx_export()), x)(x)[0].item() == 2
    assert x.item() == 1 and not tnn.onnx.is_in_onnx_export()


def test_verify_warns_of_another_result():
    with pytest.warns(UserWarning, match="gives another output"):
        export(lambda x: x + tnn.onnx.is_in_onnx_export(), tcore.ones(1), verify=True)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.float64])
def test_other_dtypes(dtype):
    model = tnn.Sequential(tnn.Linear(4, 4), tnn.LayerNorm(4), tnn.Softmax(-1)).to(dtype)
    x = tcore.randn(3, 4).to(dtype)
    assert_close(exported(model, x)(x), [model(x)], rtol=0, atol=8 * tcore.finfo(dtype).eps)


def test_bfloat16_weights_keep_their_bits():
    model = tnn.Linear(2, 2).bfloat16()
    proto = export(model, tcore.ones(1, 2).bfloat16()).model_proto
    onnx.checker.check_model(proto, full_check=True)
    stored = onnx.numpy_helper.to_array(proto.graph.initializer[0]).astype("float32")
    assert stored.tolist() == model.weight.tolist()


def test_autocast_becomes_casts():
    def product(x):
        with tcore.autocast("cpu", tcore.float16):
            return x @ x + x

    x = tcore.randn(3, 3)
    assert_close(exported(product, x)(x), [product(x)], rtol=0, atol=1e-2)


def test_weights_can_be_inputs(tmp_path):
    export(tnn.Linear(2, 2), tcore.ones(2), tmp_path / "a", export_params=False)
    export(tnn.Linear(2, 2), tcore.ones(2), tmp_path / "b", keep_initializers_as_inputs=True)
    graphs = [onnx.load(tmp_path / name, "protobuf").graph for name in "ab"]
    assert [(len(graph.input), len(graph.initializer)) for graph in graphs] == [(3, 0), (3, 2)]


@pytest.mark.parametrize("is_large", [False, True])
def test_weights_go_beside_the_model_on_request_or_past_the_limit(tmp_path, monkeypatch, is_large):
    model, x, path = tnn.Linear(600, 500), tcore.ones(600), tmp_path / "model.onnx"
    monkeypatch.setattr(_program, "SIZE_LIMIT", 10**6 if is_large else 10**7)
    export(model, x, path, external_data=None if is_large else True)
    assert path.stat().st_size < 1000 < (tmp_path / "model.onnx.data").stat().st_size
    onnx.checker.check_model(path, full_check=True)
    assert_close(tcore.from_numpy(session(path).run(None, {"input": x.numpy()})[0]), model(x))


def test_a_model_past_the_limit_needs_a_path_and_external_data(tmp_path):
    weight = tcore.ones(1, 1).expand(2**15, 2**14)  # 2 GB that take no memory
    program = export(lambda ids: weight[ids], tcore.tensor([0]))
    for attempt in (
        lambda: program.save(io.BytesIO()),
        lambda: program.save(tmp_path / "model.onnx", external_data=False),
        lambda: program.model_proto,
    ):
        with pytest.raises(OnnxExporterError, match=r"2,147,483,648 bytes.*2 GB"):
            attempt()
    assert not list(tmp_path.iterdir())


class InNumPy(tautograd.Function):
    @staticmethod
    def forward(ctx, x):
        return tcore.from_numpy(x.numpy() * 2)


@tcore.library.custom_op("export_test::twice", mutates_args=())
def twice(x: tcore.Tensor) -> tcore.Tensor:
    return x * 2


REFUSED = {
    "lgamma": lambda x: x.lgamma(),
    "linalg_inv": lambda x: tcore.linalg.inv(x + tcore.eye(2)),
    "fft_fft": lambda x: tcore.fft.fft(x).abs(),
    "as_strided": lambda x: x.as_strided([2], [1]),
    "view": lambda x: x.view(tcore.int32),
    "adaptive_max_pool1d": lambda x: tnn.functional.adaptive_max_pool1d(x, 1, True),
    "max_pool1d": lambda x: tnn.functional.max_pool1d(x, x.size(0), padding=1),
    "InNumPy": lambda x: InNumPy.apply(x),
    "export_test::twice": lambda x: twice(x),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_op_that_cannot_be_exported_is_named_with_its_line(name, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(b"old")
    with pytest.raises(UnsupportedOperatorError) as caught:
        export(REFUSED[name], tcore.ones(2, 2), path, dynamic_shapes=[["n", None]])
    line = REFUSED[name].__code__.co_firstlineno
    assert f"{name}, called at {__file__}:{line}, cannot" in str(caught.value)
    assert path.read_bytes() == b"old"


def test_an_op_that_nothing_needs_is_not_refused():
    assert export(lambda x: (x.lgamma(), -x)[1], x := tcore.ones(1))(x)[0].item() == -1


STEERED = {
    "range": (lambda x: sum(x[i] for i in range(x.size(0))), True),
    "iteration": (lambda x: sum(x), True),
    "split": (lambda x: x.split(2)[0], True),
    "branch": (lambda x: x if x.size(0) < 3 else -x, False),
}


@pytest.mark.parametrize(("function", "warns"), STEERED.values(), ids=STEERED)
def test_a_size_that_steered_python_fails_the_run_at_other_sizes(function, warns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run = exported(function, tcore.ones(2, 1), dynamic_shapes=[["n", "m"]])
    line = function.__code__.co_firstlineno
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, line)] * warns
    assert_close(run(x := tcore.randn(2, 4)), [function(x)])
    with pytest.raises(Exception, match=f"only for inputs like its example.*export.py:{line}"):
        run(tcore.ones(3, 1))


BAD_ARGUMENTS = [
    (ValueError, "from 11 to", {"opset_version": 9}),
    (RuntimeError, "2 input_names", {"input_names": ["a", "b"]}),
    (TypeError, "list of names", {"output_names": "y"}),
    (ValueError, "appears twice", {"input_names": ["a"], "output_names": ["a"]}),
    (ValueError, "no axis 2", {"dynamic_axes": {"input": [2]}}),
    (UserWarning, "'x', which is not among", {"dynamic_axes": {"x": [0]}}),
    (ValueError, "laid out as the arguments", {"dynamic_shapes": {"x": {0: "n"}}}),
    (ValueError, "axis 0 of input is 2", {"dynamic_shapes": [{0: Dim("n", min=3)}]}),
    (TypeError, "a path or a file", {"f": 3}),
    (NotImplementedError, "custom_opsets", {"custom_opsets": {"mine": 1}}),
]


@pytest.mark.parametrize(("kind", "message", "options"), BAD_ARGUMENTS)
def test_a_bad_argument_is_named(kind, message, options):
    with pytest.raises(kind, match=message):
        export(tnn.ReLU(), tcore.ones(2, 2), **options)


def test_without_the_onnx_package_the_error_says_what_to_install():
    code = "import sys; sys.modules['onnx'] = None; import tnn; tnn.onnx.export(abs)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install onnx" in done.stderr
