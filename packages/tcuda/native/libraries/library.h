// What the callers of NVIDIA's libraries share: loading, settings, plans and workspaces.
#pragma once

#include <map>

#include "runtime/allocator.h"

namespace tcuda {

class Library {
 public:
  // By its name in tcuda/libraries.py.
  constexpr Library(const char* name) : name_(name) {}
  // The first call tries to load it.
  bool is_loaded() { return (tried_ || load()) && handle_; }
  void* find(const char* function) const;
  // Only the first call gives a warning.
  void warn_of_refusal(const std::string& problem);

  int64_t calls = 0;  // those that queued work

 private:
  bool load();

  const char* name_;
  void* handle_ = nullptr;
  bool tried_ = false, warned_ = false;
};

inline constinit Library cublas_library("cuBLAS"), cudnn_library("cuDNN");

// A function of declarations.h, looked up on first use.
#define TCUDA_IN(library, function)                                               \
  [] {                                                                            \
    static const auto found =                                                     \
        reinterpret_cast<decltype(&function)>(library##_library.find(#function)); \
    return found;                                                                 \
  }()

// An attribute of a module, or of an object in it. Reading it runs no Python code.
class Setting {
 public:
  Setting(const char* module, const char* object, const char* name);
  bool is_on() const;
  int64_t integer() const;  // zero for None
  bool equals(const char* text) const;

 private:
  template <class Read>
  auto read(Read convert) const;

  PyObject *owner_, *name_;
};

// What has been worked out for each problem. The key must have no padding.
template <class Key, class Plan>
class Plans {
  static_assert(std::has_unique_object_representations_v<Key>);

 public:
  // Null if there is none. The pointer lasts until the next add().
  Plan* find(const Key& key) {
    const auto found = plans_.find(key);
    if (found == plans_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return &found->second.plan;
  }

  // When full, this drops the plan that has been unused for longest.
  Plan* add(const Key& key, Plan plan) {
    if (plans_.size() >= kMost) {
      auto oldest = plans_.begin();
      for (auto at = oldest; at != plans_.end(); ++at) {
        if (at->second.last_use < oldest->second.last_use) oldest = at;
      }
      plans_.erase(oldest);
    }
    return &plans_.insert_or_assign(key, Entry{std::move(plan), ++uses_}).first->second.plan;
  }

 private:
  static constexpr size_t kMost = 2048;
  struct Entry {
    Plan plan;
    int64_t last_use;
  };
  struct Order {
    bool operator()(const Key& a, const Key& b) const { return memcmp(&a, &b, sizeof a) < 0; }
  };

  std::map<Key, Entry, Order> plans_;
  int64_t uses_ = 0;
};

// Owns a descriptor of a library.
class Descriptor {
 public:
  explicit Descriptor(int (*destroy)(void*)) : destroy_(destroy) {}
  Descriptor(Descriptor&& other)
      : handle_(std::exchange(other.handle_, nullptr)), destroy_(other.destroy_) {}
  Descriptor& operator=(Descriptor&& other) {
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Descriptor() {
    if (handle_) destroy_(handle_);
  }
  operator void*() const { return handle_; }
  void** place() { return &handle_; }

 private:
  void* handle_ = nullptr;
  int (*destroy_)(void*);
};

// Scratch memory for one call. It comes from the active stream's pool, or that of the graph being
// captured, so no other stream shares it. The allocator aligns it to 256 bytes or more.
class Workspace {
 public:
  explicit Workspace(size_t bytes)
      : block_(bytes ? allocate_block(active_stream().device, bytes) : nullptr) {}
  Workspace(const Workspace&) = delete;
  ~Workspace() {
    if (block_) free_block(block_);
  }
  void* address() const { return block_ ? block_->address : nullptr; }

 private:
  Block* block_;
};

}  // namespace tcuda
