// Small containers that cost little to compile and nothing to allocate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace tc {

// A borrowed, read-only run of items.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(const T* data, int64_t size) : data_(data), size_(size) {}
  // A braced list lives only to the end of the full expression.
  constexpr Span(const std::initializer_list<T>& items) : Span(items.begin(), items.size()) {}
  template <class Container>
    requires requires(const Container& c) { static_cast<const T*>(c.data()); }
  constexpr Span(const Container& items) : Span(items.data(), items.size()) {}

  constexpr const T* data() const { return data_; }
  constexpr int64_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T& operator[](int64_t i) const { return data_[i]; }
  constexpr const T& back() const { return data_[size_ - 1]; }
  constexpr Span first(int64_t count) const { return Span(data_, count); }
  constexpr Span last(int64_t count) const { return Span(end() - count, count); }
  constexpr Span from(int64_t start) const { return Span(data_ + start, size_ - start); }

 private:
  const T* data_ = nullptr;
  int64_t size_ = 0;
};

using IntSpan = Span<int64_t>;

inline bool operator==(IntSpan a, IntSpan b) {
  if (a.size() != b.size()) return false;
  for (int64_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

// A vector of trivially copyable items that holds its first `Inline` items in place.
template <class T, int Inline>
class SmallVector {
 public:
  SmallVector() {}
  explicit SmallVector(int64_t size, T value = T()) { resize(size, value); }
  SmallVector(Span<T> items) { append(items); }
  SmallVector(std::initializer_list<T> items) { append(Span<T>(items)); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      size_ = 0;
      append(other);
    }
    return *this;
  }
  ~SmallVector() {
    if (data_ != held_) delete[] data_;
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](int64_t i) { return data_[i]; }
  const T& operator[](int64_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T item) {
    reserve(size_ + 1);
    data_[size_++] = item;
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }
  void append(Span<T> items) {
    reserve(size_ + items.size());
    for (const T& item : items) data_[size_++] = item;
  }
  void resize(int64_t size, T value = T()) {
    reserve(size);
    for (int64_t i = size_; i < size; ++i) data_[i] = value;
    size_ = size;
  }
  void insert(int64_t position, T item) {
    push_back(item);
    for (int64_t i = size_ - 1; i > position; --i) data_[i] = data_[i - 1];
    data_[position] = item;
  }
  void erase(int64_t position) {
    for (int64_t i = position + 1; i < size_; ++i) data_[i - 1] = data_[i];
    --size_;
  }
  void reserve(int64_t capacity) {
    if (capacity > capacity_) [[unlikely]] {
      grow(capacity);
    }
  }

 private:
  [[gnu::noinline]] void grow(int64_t needed) {
    const int64_t capacity = needed > 2 * capacity_ ? needed : 2 * capacity_;
    T* larger = new T[capacity];
    for (int64_t i = 0; i < size_; ++i) larger[i] = data_[i];
    if (data_ != held_) delete[] data_;
    data_ = larger;
    capacity_ = capacity;
  }

  T* data_ = held_;
  int64_t size_ = 0;
  int64_t capacity_ = Inline;
  T held_[Inline];
};

using Dims = SmallVector<int64_t, 6>;

}  // namespace tc
