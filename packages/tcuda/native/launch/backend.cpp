// What tcore sees of this package: memory, streams, and the way from an op to its launcher.
#include <map>
#include <vector>

#include "launch/call.h"
#include "ops/copying.h"
#include "ops/pointwise.h"
#include "runtime/allocator.h"
#include "tcore/chain.h"

namespace tcuda {
namespace {

struct Route {
  Launcher launcher = nullptr;
  Provides::Placement placement = Provides::kAllOnGpu;
  PyObject* function = nullptr;  // in place of a launcher
};

struct Table {
  std::map<std::string, Route> by_name;
  std::vector<const char*> names;
  std::vector<Route> by_index;
  std::vector<std::string> used;
};

Table& table() {
  static Table the_table;
  return the_table;
}

[[gnu::cold]] Route find_route(const TcOp& op) {
  const std::string_view signature = op.signature;
  const std::string name(signature.substr(0, signature.find('(')));
  Route route;
  if (const auto found = table().by_name.find(name); found != table().by_name.end()) {
    route = found->second;
  } else {
    PyObject* const module = PyImport_ImportModule("tcuda._launchers");
    route.function = module ? PyObject_CallMethod(module, "find", "s", name.c_str()) : nullptr;
    Py_XDECREF(module);
    if (!route.function) ext::fail(TC_PYTHON_ERROR);
  }
  table().used.push_back(name);
  if (table().by_index.size() <= op.index) table().by_index.resize(op.index + 1);
  return table().by_index[op.index] = route;
}

Route route_of(const TcOp& op) {
  const std::vector<Route>& routes = table().by_index;
  const bool known =
      op.index < routes.size() && (routes[op.index].launcher || routes[op.index].function);
  return known ? routes[op.index] : find_route(op);
}

bool is_cpu_number(const TcValue& value) {
  return value.tag == TC_TENSOR && value.tensor->device.type == TC_CPU && value.tensor->rank == 0;
}

void follow(const Route& route, const TcKernelCall& call) {
  if (route.launcher) return route.launcher(static_cast<const Call&>(call));
  ext::check(api->run_in_python(route.function, &call));
}

[[gnu::cold]] void follow_with_copies(const Route& route, TcKernelCall call) {
  TcValue arguments[TC_MAX_ARGUMENTS];
  std::vector<Tensor> copies;
  for (uint32_t i = 0; i < call.op->argument_count; ++i) {
    arguments[i] = call.arguments[i];
    if (!is_cpu_number(arguments[i])) continue;
    TCUDA_CHECK(!(call.op->written >> i & 1), "expected all tensors on one device, but found ",
                Device(call.device), " and cpu");
    arguments[i] = copies.emplace_back(on_gpu(Tensor(arguments[i].tensor))).value();
  }
  call.arguments = arguments;
  follow(route, call);
}

void run(const TcKernelCall& call) {
  if (call.op->index == TC_CHAIN_INDEX) return launch_chain(call);
  const Route route = route_of(*call.op);
  const OnDevice on(call.device.index);
  for (uint32_t i = 0; route.placement == Provides::kAllOnGpu && i < call.op->argument_count; ++i) {
    if (is_cpu_number(call.arguments[i])) return follow_with_copies(route, call);
  }
  follow(route, call);
}

constinit TcBackend backend = {
    .allocate =
        [](int index, int64_t bytes, void** address, void** handle) {
          return ext::guarded([&] {
            Block* const block = allocate_block(index, bytes);
            *address = block->address;
            *handle = block;
          });
        },
    .free = [](void* block) { free_block(static_cast<Block*>(block)); },
    .copy =
        [](int index, void* to, const void* from, int64_t bytes) {
          return ext::guarded([&] {
            const OnDevice on(index);
            CU(cuMemcpyDtoDAsync, on_device(to), on_device(from), bytes, active_stream().handle);
            if (Block* const old = find_block(index, from)) record_stream(old, active_stream());
          });
        },
    .run = [](const TcKernelCall* call) { return ext::guarded([&] { run(*call); }); },
    .current_stream = [](int index) -> void* {
      return is_started() ? current_stream(index) : nullptr;
    },
    .follow_stream =
        [](void* opaque) {
          return ext::guarded([&] {
            auto* const stream = static_cast<Stream*>(opaque);
            wait_for(*stream, *std::exchange(current_stream(stream->device), stream));
          });
        },
};

}  // namespace

Number number_of(const TcValue& value) {
  Number number{};
  if (value.tag == TC_DOUBLE || value.tag == TC_COMPLEX) {
    number.real = value.tag == TC_DOUBLE ? value.real : value.reals[0];
    number.imaginary = value.tag == TC_DOUBLE ? 0 : value.reals[1];
    const bool is_unsigned = number.real >= 0x1p63 && number.real < 0x1p64;
    number.integer = __builtin_fabs(number.real) < 0x1p63 ? int64_t(number.real)
                     : is_unsigned                        ? int64_t(uint64_t(number.real))
                     : number.real > 0                    ? INT64_MAX
                                                          : INT64_MIN;
    number.single = float(number.real);
  } else {
    number.integer = value.integer;
    number.real = exceeds_int64(value) ? double(uint64_t(value.integer)) : double(value.integer);
    number.single = exceeds_int64(value) ? float(uint64_t(value.integer)) : float(value.integer);
  }
  number.truth = number.real != 0 || number.imaginary != 0;
  return number;
}

Provides::Provides(std::initializer_list<const char*> ops, Launcher launcher, Placement placement) {
  for (const char* name : ops) {
    table().by_name[name] = {launcher, placement};
    table().names.push_back(name);
  }
}

Span<const char*> native_ops() { return table().names; }

const std::vector<std::string>& used_ops() { return table().used; }

void register_backend() { api->register_backend(TC_CUDA, &backend); }

}  // namespace tcuda
