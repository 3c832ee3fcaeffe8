#include "libraries/cudnn.h"

#include <vector>

#include "libraries/declarations.h"
#include "libraries/library.h"

#define DNN(function) TCUDA_IN(cudnn, function)

namespace tcuda::cudnn {
namespace {

constexpr const char* kSettings = "tcore.backends.cudnn";
constexpr size_t kMostWorkspace = size_t{2} << 30;

// All that the descriptors and the choice of algorithm depend on.
struct Problem {
  Convolution shape;
  int8_t device, rank;  // cuDNN takes one spatial dimension as two
  Dtype dtype;
  Pass pass;
  bool channels_last, allows_tf32, deterministic, benchmark;
  int64_t pinned;
};

struct Choice {
  int algorithm;
  cudnnMathType_t math;
  size_t workspace_bytes;
};

struct Plan {
  Descriptor x{DNN(cudnnDestroyTensorDescriptor)}, y{DNN(cudnnDestroyTensorDescriptor)};
  Descriptor w{DNN(cudnnDestroyFilterDescriptor)};
  Descriptor convolution{DNN(cudnnDestroyConvolutionDescriptor)};
  std::vector<Choice> choices = {};  // the best first
};

// The three passes have functions of one form, which differ in the order of the operands.
struct Functions {
  decltype(&cudnnGetConvolutionForwardAlgorithm_v7) suggest;
  decltype(&cudnnGetConvolutionForwardWorkspaceSize) measure_workspace;
  decltype(&cudnnConvolutionForward) convolve;
  int fft, tiled_fft, winograd;
};

const Functions& functions_of(Pass pass) {
  static const Functions all[] = {
      {DNN(cudnnGetConvolutionForwardAlgorithm_v7), DNN(cudnnGetConvolutionForwardWorkspaceSize),
       DNN(cudnnConvolutionForward), CUDNN_CONVOLUTION_FWD_ALGO_FFT,
       CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED},
      {DNN(cudnnGetConvolutionBackwardDataAlgorithm_v7),
       DNN(cudnnGetConvolutionBackwardDataWorkspaceSize), DNN(cudnnConvolutionBackwardData),
       CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING,
       CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED},
      {DNN(cudnnGetConvolutionBackwardFilterAlgorithm_v7),
       DNN(cudnnGetConvolutionBackwardFilterWorkspaceSize), DNN(cudnnConvolutionBackwardFilter),
       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING,
       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED}};
  return all[int(pass)];
}

struct Operands {
  Operands(Pass pass, void* x, void* w, void* y)
      : first(pass == Pass::X ? w : x),
        second(pass == Pass::Y ? w : y),
        result(pass == Pass::Y   ? y
               : pass == Pass::X ? x
                                 : w) {}
  void *first, *second, *result;
};

void check(cudnnStatus_t status) {
  TCUDA_CHECK(status == CUDNN_STATUS_SUCCESS, "cuDNN error: ", DNN(cudnnGetErrorString)(status));
}

// False for a problem that cuDNN does not take. Any other failure raises.
bool accepted(cudnnStatus_t status) {
  if (status >= CUDNN_STATUS_BAD_PARAM && status < CUDNN_STATUS_INTERNAL_ERROR) return false;
  check(status);
  return true;
}

// The active GPU's, set to the active stream.
cudnnHandle_t handle() {
  static struct {
    cudnnHandle_t handle;
    CUstream stream;
  } all[kMostDevices];
  const Stream& stream = active_stream();
  auto& one = all[stream.device];
  if (!one.handle) {
    TCUDA_CHECK(!stream.capturing(),
                "cuDNN cannot start while a graph is captured: run the code once beforehand");
    check(DNN(cudnnCreate)(&one.handle));
  }
  if (one.stream != stream.handle) check(DNN(cudnnSetStream)(one.handle, stream.handle));
  one.stream = stream.handle;
  return one.handle;
}

// Negative if there is none. The setting has a byte for each pass, which counts from one.
int pinned_algorithm(Pass pass) {
  static const Setting pinned(kSettings, nullptr, "_pinned");
  return int(pinned.integer() >> 8 * int(pass) & 0xff) - 1;
}

bool allows_tf32() {
  static const Setting flag(kSettings, nullptr, "allow_tf32");
  static const Setting precisions[] = {{kSettings, "conv", "fp32_precision"},
                                       {kSettings, nullptr, "fp32_precision"}};
  for (const Setting& precision : precisions) {
    if (!precision.equals("none")) return precision.equals("tf32");
  }
  return flag.is_on();
}

Problem problem_of(const ConvolutionTask& task, bool channels_last) {
  static const Setting benchmark(kSettings, nullptr, "benchmark");
  static const Setting deterministic(kSettings, nullptr, "deterministic");
  static const Setting all_deterministic("tcore._switches", "_state", "deterministic");
  const bool repeats = deterministic.is_on() || all_deterministic.is_on();
  return {.shape = task.shape,
          .device = int8_t(active_stream().device),
          .rank = int8_t(task.x.rank() == 5 ? 5 : 4),
          .dtype = task.x.dtype(),
          .pass = task.pass,
          .channels_last = channels_last,
          .allows_tf32 = task.x.dtype() == Dtype::Float32 && allows_tf32(),
          .deterministic = repeats,
          .benchmark = benchmark.is_on(),
          .pinned = pinned_algorithm(task.pass)};
}

cudnnDataType_t type_of(Dtype dtype) {
  return dtype == Dtype::Float16    ? CUDNN_DATA_HALF
         : dtype == Dtype::BFloat16 ? CUDNN_DATA_BFLOAT16
         : dtype == Dtype::Float32  ? CUDNN_DATA_FLOAT
                                    : CUDNN_DATA_DOUBLE;
}

struct Ints {
  Ints(IntSpan values) {
    for (int64_t d = 0; d < values.size(); ++d) items[d] = int(values[d]);
  }
  int items[5] = {};
};

bool describe(Plan& plan, const Problem& p) {
  const Convolution& c = p.shape;
  const auto list = [&](Dims leading, int64_t ConvolutionAxis::* field) {
    for (int d = 5 - p.rank; d < 3; ++d) leading.push_back(c.axes[d].*field);
    return leading;
  };
  const auto describe_images = [&](Descriptor& target, const Dims& shape) {
    check(DNN(cudnnCreateTensorDescriptor)(target.place()));
    return accepted(
        DNN(cudnnSetTensorNdDescriptor)(target, type_of(p.dtype), p.rank, Ints(shape).items,
                                        Ints(dense_strides(shape, p.channels_last)).items));
  };
  check(DNN(cudnnCreateFilterDescriptor)(plan.w.place()));
  check(DNN(cudnnCreateConvolutionDescriptor)(plan.convolution.place()));
  return describe_images(plan.x, list({c.images, c.x_channels}, &ConvolutionAxis::x)) &&
         describe_images(plan.y, list({c.images, c.y_channels}, &ConvolutionAxis::y)) &&
         accepted(DNN(cudnnSetFilterNdDescriptor)(
             plan.w, type_of(p.dtype), p.channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
             p.rank,
             Ints(list({c.y_channels, c.x_channels / c.groups}, &ConvolutionAxis::taps)).items)) &&
         accepted(DNN(cudnnSetConvolutionNdDescriptor)(
             plan.convolution, p.rank - 2, Ints(list({}, &ConvolutionAxis::padding)).items,
             Ints(list({}, &ConvolutionAxis::stride)).items,
             Ints(list({}, &ConvolutionAxis::dilation)).items, CUDNN_CROSS_CORRELATION,
             type_of(widened(p.dtype)))) &&
         accepted(DNN(cudnnSetConvolutionGroupCount)(plan.convolution, int(c.groups)));
}

// The default lets float32 be rounded to TF32, and only CUDNN_FMA_MATH forbids that.
cudnnMathType_t math_for(const Problem& p) {
  if (p.dtype == Dtype::Float32 && !p.allows_tf32) return CUDNN_FMA_MATH;
  return is_half(p.dtype) ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH;
}

void set_math(Plan& plan, cudnnMathType_t math) {
  check(DNN(cudnnSetConvolutionMathType)(plan.convolution, math));
}

void consider(Plan& plan, const Problem& p, int algorithm, cudnnMathType_t math) {
  for (const Choice& known : plan.choices) {
    if (known.algorithm == algorithm && known.math == math) return;
  }
  set_math(plan, math);
  const Operands d(p.pass, plan.x, plan.w, plan.y);
  size_t bytes = 0;
  const cudnnStatus_t status = functions_of(p.pass).measure_workspace(
      handle(), d.first, d.second, plan.convolution, d.result, algorithm, &bytes);
  if (status == CUDNN_STATUS_SUCCESS && (bytes <= kMostWorkspace || p.pinned >= 0)) {
    plan.choices.push_back({algorithm, math, bytes});
  }
}

void list_choices(Plan& plan, const Problem& p) {
  const Functions& f = functions_of(p.pass);
  const Operands d(p.pass, plan.x, plan.w, plan.y);
  const cudnnMathType_t math = math_for(p);
  if (p.pinned >= 0) return consider(plan, p, p.pinned, math);
  constexpr int kMost = 16;  // each algorithm, with tensor cores and without
  cudnnConvolutionFwdAlgoPerf_t found[kMost];
  int count = 0;
  set_math(plan, math);
  if (f.suggest(handle(), d.first, d.second, plan.convolution, d.result, kMost, &count, found) !=
      CUDNN_STATUS_SUCCESS)
    count = 0;
  for (const auto& one : Span<cudnnConvolutionFwdAlgoPerf_t>(found, count)) {
    if (one.status != CUDNN_STATUS_SUCCESS) continue;
    if (p.deterministic && one.determinism != CUDNN_DETERMINISTIC) continue;
    // These round more, so they are for those who have asked for speed.
    if (!p.benchmark && (one.algo == f.fft || one.algo == f.tiled_fft)) continue;
    if (one.algo == f.winograd && !p.benchmark && !p.allows_tf32) continue;
    // With conversion, float32 would be rounded to float16.
    const bool is_free =
        math != CUDNN_FMA_MATH && one.mathType != CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
    consider(plan, p, one.algo, is_free ? one.mathType : math);
  }
  // In case no suggestion runs. In every pass, 1 is a deterministic product and 0 takes the most.
  consider(plan, p, 1, math);
  if (p.pass == Pass::Y || !p.deterministic) consider(plan, p, 0, math);
}

bool convolve(Plan& plan, const Choice& choice, const ConvolutionTask& task) {
  static constexpr float kSingles[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  const auto scale = [&](int value) -> const void* {
    if (task.x.dtype() == Dtype::Float64) return &kDoubles[value];
    return &kSingles[value];
  };
  const Operands d(task.pass, plan.x, plan.w, plan.y);
  const Operands data(task.pass, task.x.address(), task.w.address(), task.y.address());
  const Workspace workspace(choice.workspace_bytes);
  set_math(plan, choice.math);
  return accepted(functions_of(task.pass).convolve(
      handle(), scale(1), d.first, data.first, d.second, data.second, plan.convolution,
      choice.algorithm, workspace.address(), choice.workspace_bytes, scale(0), d.result,
      data.result));
}

// In milliseconds, after a run that loads the kernels.
float time_of(Plan& plan, const Choice& choice, const ConvolutionTask& task) {
  static CUevent all[kMostDevices][2];
  const Stream& stream = active_stream();
  CUevent* const events = all[stream.device];
  for (int i = 0; i < 2; ++i) {
    if (!events[i]) CU(cuEventCreate, &events[i], CU_EVENT_DEFAULT);
  }
  if (!convolve(plan, choice, task)) return __builtin_inff();
  CU(cuEventRecord, events[0], stream.handle);
  for (int repeat = 0; repeat < 3; ++repeat) convolve(plan, choice, task);
  CU(cuEventRecord, events[1], stream.handle);
  CU(cuEventSynchronize, events[1]);
  float time = 0;
  CU(cuEventElapsedTime, &time, events[0], events[1]);
  return time;
}

void put_fastest_first(Plan& plan, const ConvolutionTask& task) {
  static const Setting limit(kSettings, nullptr, "benchmark_limit");
  const size_t most = limit.integer() > 0 ? limit.integer() : plan.choices.size();
  float best = __builtin_inff();
  for (size_t i = 0; i < plan.choices.size() && i < most; ++i) {
    size_t free = 0, total = 0;
    CU(cuMemGetInfo, &free, &total);
    if (plan.choices[i].workspace_bytes > free / 2) continue;
    if (const float time = time_of(plan, plan.choices[i], task); time < best) {
      best = time;
      std::swap(plan.choices[0], plan.choices[i]);
    }
  }
}

[[gnu::cold]] Plan plan_for(const Problem& p, const ConvolutionTask& task) {
  Plan plan;
  if (describe(plan, p)) list_choices(plan, p);
  if (p.benchmark && plan.choices.size() > 1 && !active_stream().capturing()) {
    put_fastest_first(plan, task);
  }
  return plan;
}

}  // namespace

bool is_usable() {
  static const Setting enabled(kSettings, nullptr, "enabled");
  return enabled.is_on() && cudnn_library.is_loaded();
}

bool is_pinned(Pass pass) { return pinned_algorithm(pass) >= 0; }

bool run(const ConvolutionTask& task, bool channels_last) {
  static auto& plans = *new Plans<Problem, Plan>;
  const Problem problem = problem_of(task, channels_last);
  Plan* plan = plans.find(problem);
  if (!plan) plan = plans.add(problem, plan_for(problem, task));
  for (std::vector<Choice>& choices = plan->choices; !choices.empty();) {
    if (convolve(*plan, choices.front(), task)) {
      ++cudnn_library.calls;
      return true;
    }
    choices.erase(choices.begin());
  }
  return false;
}

std::string description_of(const ConvolutionTask& task) {
  return "the " + text_of(task.x.dtype()) + " convolution of " + text_of(task.x.shape()) +
         " with " + text_of(task.w.shape());
}

void warn_of_refusal(const ConvolutionTask& task) {
  cudnn_library.warn_of_refusal(description_of(task));
}

}  // namespace tcuda::cudnn
