// A Python number: a bool, an integer, a float or a complex.
#pragma once

#include "tensor/dtype.h"

namespace tc {

class Scalar {
 public:
  Scalar(bool value) : tag_(TC_BOOLEAN), integer_(value) {}
  Scalar(int value) : Scalar(int64_t{value}) {}
  Scalar(int64_t value) : tag_(TC_INT), integer_(value) {}
  Scalar(double value) : tag_(TC_DOUBLE), parts_{value, 0} {}
  Scalar(Complex<double> value) : tag_(TC_COMPLEX), parts_{value.re, value.im} {}
  static Scalar from_unsigned(uint64_t value) {
    return Scalar(TcValue{TC_INT, uint32_t(value >> 63), {.integer = int64_t(value)}});
  }
  explicit Scalar(const TcValue& value)
      : tag_(static_cast<TcTag>(value.tag)), exceeds_int64_(exceeds_int64(value)) {
    if (tag_ == TC_COMPLEX) {
      parts_[0] = value.reals[0];
      parts_[1] = value.reals[1];
    } else if (tag_ == TC_DOUBLE) {
      parts_[0] = value.real;
    } else {
      integer_ = value.integer;
    }
  }
  static Scalar load(const void* element, Dtype dtype);

  bool is_bool() const { return tag_ == TC_BOOLEAN; }
  bool is_integer() const { return tag_ == TC_INT; }
  bool is_floating() const { return tag_ == TC_DOUBLE; }
  bool is_complex() const { return tag_ == TC_COMPLEX; }

  // Converts as a cast would, with no check of the range.
  template <class T>
  T to() const {
    if (tag_ == TC_DOUBLE) return convert<T>(parts_[0]);
    if (tag_ == TC_COMPLEX) return convert<T>(Complex<double>(parts_[0], parts_[1]));
    return exceeds_int64_ ? convert<T>(uint64_t(integer_)) : convert<T>(integer_);
  }
  void store(void* element, Dtype dtype) const;
  // Raises unless the dtype can hold the value, up to rounding.
  void check_fits(Dtype dtype) const;

  // A complex value points into this object.
  TcValue value() const {
    if (tag_ == TC_COMPLEX) return complex_value(parts_);
    if (tag_ == TC_DOUBLE) return double_value(parts_[0]);
    return {tag_, exceeds_int64_, {.integer = integer_}};
  }

 private:
  TcTag tag_;
  bool exceeds_int64_ = false;  // then `integer_` holds the bits of an unsigned value
  int64_t integer_ = 0;
  double parts_[2] = {0, 0};
};

}  // namespace tc
