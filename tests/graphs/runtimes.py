"""Running a model as a file of each kind, for comparing with its eager results."""

import io

import onnx
import onnxruntime

import tcore
import tnn
from tcore.pytree import tree_leaves
from tcore.testing import assert_close


def session(source):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def flat(result):
    return [tcore.as_tensor(item) for item in tree_leaves(result) if item is not None]


def exported(model, example, **options):
    """A function of the flat inputs that runs the checked file in ONNX Runtime."""
    tnn.onnx.export(model, example, file := io.BytesIO(), **options)
    onnx.checker.check_model(file.getvalue(), full_check=True)
    running = session(file.getvalue())

    def run(*inputs):
        pairs = zip(running.get_inputs(), flat(inputs), strict=True)
        feeds = {each.name: x.detach().contiguous().numpy() for each, x in pairs}
        return [tcore.from_numpy(array) for array in running.run(None, feeds)]

    return run


def reloaded(model, example):
    tnn.jit.save(tnn.jit.trace(model, example), file := io.BytesIO())
    return tnn.jit.load(io.BytesIO(file.getvalue()))


def changing_axes(calls):
    """The `dynamic_shapes` of the axes that differ between calls."""
    return [
        {i: tnn.onnx.Dim.DYNAMIC for i in range(xs[0].dim()) if len({x.size(i) for x in xs}) > 1}
        for xs in zip(*calls, strict=True)
    ]


def check_both(model, calls, **tolerances):
    """Traced and exported on the first call, it matches eager results on all."""
    onnx_model = exported(model, calls[0], dynamic_shapes=changing_axes(calls))
    graph = reloaded(model, calls[0])
    for call in calls:
        with tcore.no_grad():
            expected = flat(model(*call))
            assert_close(flat(graph(*call)), expected)
        assert_close(onnx_model(*call), expected, **tolerances)
