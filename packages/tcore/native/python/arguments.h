// Matching the arguments of a Python call to an overload.
#pragma once

#include "python/objects.h"

namespace tc::python {

// A call as the vectorcall protocol passes it.
struct Given {
  PyObject* const* items;
  int64_t positional;
  PyObject* keywords;  // a tuple of names, whose values follow the positional ones; or null

  int64_t keyword_count() const { return keywords ? PyTuple_GET_SIZE(keywords) : 0; }
  int64_t count() const { return positional + keyword_count(); }
};

// The arguments of one call, and the memory that they point into.
class Arguments {
 public:
  Arguments() {}
  Arguments(const Arguments&) = delete;
  ~Arguments() {
    if (!held_.empty()) drop_held();
  }

  // Returns the first overload that fits, or raises TypeError. The first item given to a method
  // fills the argument called `input`.
  const Op& match(Span<const Op*> overloads, const Given& given, bool is_method);
  // For a call that gives every argument by position, even those that are keywords to users.
  void take_all(const Op& op, const Given& given);

  const TcValue* values() const { return values_; }
  bool requires_grad() const { return requires_grad_; }
  bool pins_memory() const { return pins_memory_; }

 private:
  // Why an overload did not fit.
  struct Misfit {
    enum { kTooMany, kUnknown, kRepeated, kMissing, kWrongType } kind;
    const char* name;
    PyObject* object;
  };

  bool try_overload(const Op& op, const Given& given, bool is_method);
  bool take_keywords(const Op& op, const Given& given, PyObject** slots);
  bool take_factory_option(const char* name, PyObject* object);
  bool convert(const Argument& argument, PyObject* object, TcValue& value);
  bool convert_list(Type type, PyObject* const* items, int64_t count, TcValue& value);
  bool convert_integer(PyObject* object, int64_t& value) const;
  std::optional<Scalar> number(PyObject* object) const;
  TcValue keep(const Scalar& number);
  template <class T>
  T* allocate(int64_t count);
  void drop_held();
  [[noreturn]] void fail(Span<const Op*> overloads, const Given& given, bool is_method);

  TcValue values_[TC_MAX_ARGUMENTS];
  int64_t words_[48];
  int64_t used_ = 0;
  SmallVector<PyObject*, 2> held_;
  Misfit misfit_;
  bool lenient_ = false;  // numbers stand for tensors, and tensors without dimensions for numbers
  bool requires_grad_ = false;
  bool pins_memory_ = false;
};

}  // namespace tc::python
