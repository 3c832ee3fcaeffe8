"""Serve a model over HTTP, on this machine only.

    python examples/serve.py model.pt --shape 3 224 224
    curl localhost:8000/predict -d '{"inputs": [...]}'

The file comes from `tnn.jit.save`, and its model maps one float32 batch to one tensor. A request
lists samples of the given shape, and the answer lists their results under "outputs".
"""

import argparse
import contextlib
import json
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np

import tcore
import tnn
from tcore import Tensor

MAX_BYTES = 16 << 20
MAX_BATCH = 64


def parse(body: bytes, shape: tuple[int, ...]) -> Tensor:
    """The batch in a request. Raises ValueError with a message for the client."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the body is not JSON: {error}") from None
    if not isinstance(request, dict) or "inputs" not in request:
        raise ValueError('the body must be an object with the key "inputs"')
    items = np.array(request["inputs"], dtype=object)
    if items.shape[1:] != shape or not 1 <= len(items) <= MAX_BATCH:
        raise ValueError(
            f"inputs must list 1 to {MAX_BATCH} samples of the shape {list(shape)}, "
            f"but its shape is {list(items.shape)}"
        )
    largest = tcore.finfo(tcore.float32).max
    if not all(type(item) in (int, float) and abs(item) <= largest for item in items.flat):
        raise ValueError("inputs must hold only numbers that are finite in float32")
    return tcore.from_numpy(items.astype(np.float32))


class Handler(BaseHTTPRequestHandler):
    timeout = 10  # seconds of silence after which a client is dropped

    def __init__(self, model: tnn.Module, shape: tuple[int, ...], *args: Any) -> None:
        self.model, self.shape = model, shape
        super().__init__(*args)

    def do_POST(self) -> None:
        status, answer = self.answer()
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self) -> tuple[HTTPStatus, dict[str, Any]]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            return HTTPStatus.BAD_REQUEST, {"error": "Content-Length must give a number of bytes"}
        if float(length) > MAX_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": f"the limit is {MAX_BYTES} bytes"}
        body = self.rfile.read(int(float(length)))
        if self.path != "/predict":
            return HTTPStatus.NOT_FOUND, {"error": "the only path is /predict"}
        try:
            outputs = self.model(parse(body, self.shape))
        except (ValueError, RuntimeError) as error:  # the latter for a size that a graph refuses
            return HTTPStatus.BAD_REQUEST, {"error": str(error)}
        if not outputs.isfinite().all():
            return HTTPStatus.BAD_REQUEST, {"error": "the model's result for these is not finite"}
        return HTTPStatus.OK, {"outputs": outputs.tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a traced model over HTTP on loopback.")
    parser.add_argument("model", help="a file from tnn.jit.save")
    parser.add_argument("--shape", type=int, nargs="+", required=True, help="of one sample")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one")
    options = parser.parse_args()

    try:
        model = tnn.jit.freeze(tnn.jit.load(options.model, "cpu"))
        if not isinstance(model(tcore.zeros(1, *options.shape)), Tensor):
            parser.error("the model must return one tensor")
        handler = partial(Handler, model, tuple(options.shape))
        server = ThreadingHTTPServer(("127.0.0.1", options.port), handler)
    except (OSError, OverflowError, RuntimeError) as error:
        parser.error(str(error))
    print(f"serving on http://127.0.0.1:{server.server_port}/predict", flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
