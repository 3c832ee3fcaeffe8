// The Snake activation, x + sin^2(ax) / a (Ziyin, Hartwig and Ueda, 2020), and its slope.
#include <cmath>

#include "tcore/extension.hpp"

namespace {

using tc::Dtype;
using tc::ext::api;
using tc::ext::fail;
using tc::ext::Tensor;

double value(double x, double a) { return x + std::pow(std::sin(a * x), 2) / a; }
double slope(double x, double a) { return 1 + std::sin(2 * a * x); }

using Formula = double (*)(double, double);

template <Formula formula, class T>
void fill(const Tensor& result, const Tensor& input, double a) {
  const T* const from = input.data<T>();
  T* const to = result.data<T>();
  const int64_t count = tc::ext::count_of(input.shape());
  // The loop calls nothing of Python's or tcore's, so other threads may run meanwhile.
  PyThreadState* const thread = PyEval_SaveThread();
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<T>(formula(from[i], a));
  PyEval_RestoreThread(thread);
}

template <Formula formula>
Tensor apply(const Tensor& given, double a) {
  // Any op of tcore can be called, by its whole signature.
  static tc::ext::Op contiguous(
      "contiguous(Tensor(a) input, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)");

  if (!given) fail(TC_TYPE_ERROR, "snake: expected a tensor");
  if (!given.device().is_cpu()) fail(TC_NOT_IMPLEMENTED_ERROR, "snake: it runs only on the CPU");
  if (given.dtype() != Dtype::Float32 && given.dtype() != Dtype::Float64) {
    fail(TC_TYPE_ERROR, "snake: expected float32 or float64");
  }
  if (a == 0) fail(TC_VALUE_ERROR, "snake: the frequency must not be 0");

  const Tensor input = contiguous({given.value(), tc::format_value(tc::MemoryFormat::Contiguous)});
  TcTensor* made = nullptr;
  tc::ext::check(
      api->empty(input->rank, input->shape, nullptr, input->dtype, input->device, &made));
  const Tensor result = Tensor::adopt(made);
  (input.dtype() == Dtype::Float32 ? fill<formula, float> : fill<formula, double>)(result, input,
                                                                                   a);
  return result;
}

template <Formula formula>
PyObject* call(PyObject*, PyObject* arguments) try {
  PyObject* input = nullptr;
  double a = 0;
  if (!PyArg_ParseTuple(arguments, "Od", &input, &a)) return nullptr;
  const Tensor result = apply<formula>(Tensor(api->from_python(input)), a);
  return static_cast<PyObject*>(api->to_python(result.get()));
} catch (const tc::ext::Error& error) {
  tc::ext::set_python_error(error);
  return nullptr;
}

PyMethodDef functions[] = {{"value", call<value>, METH_VARARGS, "x + sin^2(ax) / a"},
                           {"slope", call<slope>, METH_VARARGS, "1 + sin(2ax)"},
                           {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "snake._kernels", nullptr, -1, functions};

}  // namespace

PyMODINIT_FUNC PyInit__kernels() try {
  tc::ext::connect("snake");
  return PyModule_Create(&definition);
} catch (const tc::ext::Error& error) {
  tc::ext::set_python_error(error);
  return nullptr;
}
