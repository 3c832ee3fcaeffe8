// Python's operators on tensors. They know their op, so they skip the argument parser.
#include "python/calls.h"
#include "python/overrides.h"
#include "python/tensor_type.h"

namespace tc::python {
namespace {

struct Operator {
  NamedOp op;
  const char* method;     // as __torch_function__ sees it
  const char* reflected;  // the same, with the tensor on the right; null if the order is free
};

PyObject* call(NamedOp& op, std::initializer_list<Boxed> operands) {
  TcValue values[TC_MAX_ARGUMENTS];
  op.complete(operands, values);
  return invoke(op.get(), values);
}

PyObject* apply(Operator& sign, PyObject* left, PyObject* right, bool takes_numbers = true) {
  return guarded([&] {
    const bool left_is_tensor = is_tensor(left), right_is_tensor = is_tensor(right);
    PyObject* const both[] = {left, right};
    if (is_overridden(both, 2)) [[unlikely]] {
      PyObject* const other = left_is_tensor ? right : left;
      if (!is_tensor(other) && !has_own_function(other, false) && !number_from(other)) {
        Py_RETURN_NOTIMPLEMENTED;
      }
      if (left_is_tensor) return call_override(sign.method, {left, right});
      return call_override(sign.reflected ? sign.reflected : sign.method, {right, left});
    }
    if (left_is_tensor && right_is_tensor) return call(sign.op, {unwrap(left), unwrap(right)});
    const std::optional<Scalar> number = number_from(left_is_tensor ? right : left);
    if (!number || !takes_numbers) Py_RETURN_NOTIMPLEMENTED;
    const Tensor& tensor = unwrap(left_is_tensor ? left : right);
    if (left_is_tensor || !sign.reflected) return call(sign.op, {tensor, *number});
    return call(sign.op, {*number, tensor});
  });
}

#define TC_BINARY(id, name, overload, method, reflected)                  \
  slot(                                                                   \
      id, +[](PyObject* left, PyObject* right) {                          \
        static Operator sign{NamedOp(name, overload), method, reflected}; \
        return apply(sign, left, right);                                  \
      })

#define TC_ARITHMETIC(id, name, overload, reflected)      \
  TC_BINARY(Py_nb_##id, name, overload, name, reflected), \
      TC_BINARY(Py_nb_inplace_##id, name "_", overload, name "_", nullptr)

#define TC_UNARY(id, name)                                                 \
  slot(                                                                    \
      id, +[](PyObject* self) {                                            \
        static NamedOp op(name);                                           \
        return guarded([&] {                                               \
          if (is_overridden(&self, 1)) return call_override(name, {self}); \
          return call(op, {unwrap(self)});                                 \
        });                                                                \
      })

PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  static Operator tensors{NamedOp("pow", "Tensor_Tensor"), "pow", "__rpow__"};
  static Operator of_number{NamedOp("pow", "Scalar"), "pow", "__rpow__"};
  static Operator to_number{NamedOp("pow", "Tensor_Scalar"), "pow", "__rpow__"};
  return apply(!is_tensor(base)      ? of_number
               : is_tensor(exponent) ? tensors
                                     : to_number,
               base, exponent);
}

PyObject* power_in_place(PyObject* base, PyObject* exponent, PyObject*) {
  static Operator tensors{NamedOp("pow_", "Tensor_Tensor"), "pow_", nullptr};
  static Operator to_number{NamedOp("pow_", "Tensor_Scalar"), "pow_", nullptr};
  return apply(is_tensor(exponent) ? tensors : to_number, base, exponent);
}

PyObject* multiply_matrices(PyObject* left, PyObject* right) {
  static Operator sign{NamedOp("matmul"), "matmul", "__rmatmul__"};
  return apply(sign, left, right, false);
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  static Operator signs[] = {
      {NamedOp("lt", "Tensor"), "lt", nullptr}, {NamedOp("le", "Tensor"), "le", nullptr},
      {NamedOp("eq", "Tensor"), "eq", nullptr}, {NamedOp("ne", "Tensor"), "ne", nullptr},
      {NamedOp("gt", "Tensor"), "gt", nullptr}, {NamedOp("ge", "Tensor"), "ge", nullptr}};
  return apply(signs[relation], self, other);
}

}  // namespace

void add_operator_slots(Slots& slots) {
  slots.insert(slots.end(),
               {
                   TC_ARITHMETIC(add, "add", "Tensor", nullptr),
                   TC_ARITHMETIC(subtract, "sub", "Tensor", "__rsub__"),
                   TC_ARITHMETIC(multiply, "mul", "Tensor", nullptr),
                   TC_ARITHMETIC(true_divide, "div", "Tensor", "__rtruediv__"),
                   TC_ARITHMETIC(floor_divide, "floor_divide", "default", "__rfloordiv__"),
                   TC_ARITHMETIC(remainder, "remainder", "Tensor", "__rmod__"),
                   TC_ARITHMETIC(and, "bitwise_and", "Tensor", nullptr),
                   TC_ARITHMETIC(or, "bitwise_or", "Tensor", nullptr),
                   TC_ARITHMETIC(xor, "bitwise_xor", "Tensor", nullptr),
                   TC_ARITHMETIC(lshift, "bitwise_left_shift", "Tensor", "__rlshift__"),
                   TC_ARITHMETIC(rshift, "bitwise_right_shift", "Tensor", "__rrshift__"),
                   TC_UNARY(Py_nb_negative, "neg"),
                   TC_UNARY(Py_nb_positive, "positive"),
                   TC_UNARY(Py_nb_absolute, "abs"),
                   TC_UNARY(Py_nb_invert, "bitwise_not"),
                   slot(Py_nb_power, power),
                   slot(Py_nb_inplace_power, power_in_place),
                   slot(Py_nb_matrix_multiply, multiply_matrices),
                   slot(Py_tp_richcompare, compare),
               });
}

}  // namespace tc::python
