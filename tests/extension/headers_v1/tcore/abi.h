/* The C interface of tcore: all that another extension sees of it.
 *
 * An extension links to no tcore symbol. It reads a TcApi from the capsule named TC_CAPSULE and
 * checks that `version` is at least the TC_ABI_VERSION it was built with. Once released, structs
 * and enumerations only grow at the end. Every function needs the GIL.
 */
#ifndef TCORE_ABI_H
#define TCORE_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TC_ABI_VERSION 1
#define TC_CAPSULE "tcore._C.api"
#define TC_MAX_RANK 64
#define TC_MAX_ARGUMENTS 24
#define TC_MAX_RESULTS 6

enum TcDtype {
  TC_BOOL,
  TC_UINT8,
  TC_INT8,
  TC_INT16,
  TC_INT32,
  TC_INT64,
  TC_FLOAT16,
  TC_BFLOAT16,
  TC_FLOAT32,
  TC_FLOAT64,
  TC_COMPLEX64,
  TC_COMPLEX128,
  /* The limited dtypes, which few ops compute with. */
  TC_UINT16,
  TC_UINT32,
  TC_UINT64,
  TC_COMPLEX32,
  TC_FLOAT8_E4M3FN,
  TC_FLOAT8_E5M2
};

enum TcDeviceType { TC_CPU, TC_META, TC_CUDA };

typedef struct TcDevice {
  int8_t type;  /* TcDeviceType */
  int8_t index; /* -1 when it has none */
} TcDevice;

enum TcTensorFlag {
  TC_REQUIRES_GRAD = 1 << 0, /* a view also requires a gradient when its base has this flag */
  TC_HAS_HISTORY = 1 << 1,   /* not a leaf; set by tautograd */
  TC_NO_GRAD_VIEW = 1 << 2,  /* a view taken while gradients were off */
  TC_INFERENCE = 1 << 3,     /* made in inference mode */
  TC_CONTIGUOUS = 1 << 4,
  TC_OFF_CPU = 1 << 5,
  TC_INTERCEPTED = 1 << 6, /* its class defines __torch_dispatch__ */
  TC_WRAPPER = 1 << 7,     /* a wrapper subclass, with no data of its own */
  /* Reserved for lazy conjugates, lazy negation and queued work. */
  TC_CONJUGATE = 1 << 8,
  TC_NEGATIVE = 1 << 9,
  TC_PENDING = 1 << 10
};

/* The readable head of a tensor. Strides and the offset count elements. */
typedef struct TcTensor {
  int32_t rank;
  uint32_t flags;
  const int64_t* shape;
  const int64_t* strides;
  int64_t offset;
  uint8_t dtype;  /* TcDtype */
  uint8_t layout; /* 0: strided */
  TcDevice device;
  void* payload; /* equal for tensors that share a storage */
} TcTensor;

enum TcTag {
  TC_NONE, /* the payload is zero, so it also reads as a null tensor */
  TC_TENSOR,
  TC_INT, /* as a Scalar, unsigned if `size` is 1, which only values from 2^63 up have */
  TC_DOUBLE,
  TC_BOOLEAN,  /* in `integer` */
  TC_COMPLEX,  /* `reals` points at the two parts */
  TC_INT_LIST, /* lists of bools too */
  TC_DOUBLE_LIST,
  TC_TENSOR_LIST, /* an item is null where the schema allows None */
  TC_STRING,      /* UTF-8, `size` bytes and a terminating zero */
  TC_DTYPE,       /* in `integer` */
  TC_DEVICE,
  TC_MEMORY_FORMAT, /* in `integer` */
  TC_GENERATOR      /* in `pointer` */
};

/* An argument or a result. Arguments are borrowed; results are owned by the caller. */
typedef struct TcValue {
  uint32_t tag;
  uint32_t size;
  union {
    int64_t integer;
    double real;
    TcTensor* tensor;
    const int64_t* integers;
    const double* reals;
    TcTensor* const* tensors;
    const char* text;
    TcDevice device;
    void* pointer;
  };
} TcValue;

/* Each failure but the last maps to the Python exception of the same name. */
typedef enum TcStatus {
  TC_OK,
  TC_RUNTIME_ERROR,
  TC_VALUE_ERROR,
  TC_TYPE_ERROR,
  TC_INDEX_ERROR,
  TC_NOT_IMPLEMENTED_ERROR,
  TC_PYTHON_ERROR /* Python's own error indicator is set */
} TcStatus;

/* The readable head of an op: one overload of one name. */
typedef struct TcOp {
  const char* name;      /* "add_" */
  const char* overload;  /* "Tensor", or "default" */
  const char* signature; /* "add_.Tensor(Tensor(a!) input, ...) -> Tensor(a!)" */
  uint32_t argument_count;
  uint32_t result_count;
  uint32_t written; /* bit i is set when the op writes to argument i */
  uint32_t index;   /* dense from 0, for tables of the caller's own; not stable between runs */
} TcOp;

/* What tautograd registers. `state` is whatever it keeps in a tensor's autograd slot. */
typedef struct TcAutograd {
  /* Takes over a call that has an argument requiring a gradient while gradients are on. */
  TcStatus (*record)(const TcOp* op, const TcValue* arguments, TcValue* results);
  void (*destroy)(void* state);
  /* For Python's cycle collector: visit, or drop, the objects that only `state` keeps alive. */
  int (*traverse)(void* state, int (*visit)(void* object, void* context), void* context);
  void (*clear)(void* state);
} TcAutograd;

/* What the shape rule of a pointwise op or a reduction has worked out. Zero for other ops. */
typedef struct TcKernelPlan {
  uint8_t dtype;  /* TcDtype: of the promoted operands, or that a reduction reads its input as */
  int32_t choice; /* the place of a pointwise op's string among its choices; -1 for None */
  uint64_t mask;  /* the operands that writing the result could overwrite; or the dims reduced */
} TcKernelPlan;

/* A call whose arguments are checked and whose results are allocated. */
typedef struct TcKernelCall {
  const TcOp* op; /* for an in-place or out= form, the op that it derives from */
  const TcValue* arguments;
  TcTensor* const* results; /* to be filled; null where the op returns None */
  uint32_t result_count;
  TcDevice device;
  TcKernelPlan plan;
} TcKernelCall;

/* What a package registers to provide a type of device. Work is queued on the current stream. */
typedef struct TcBackend {
  TcStatus (*allocate)(int index, int64_t bytes, void** address, void** block);
  void (*free)(void* block); /* on any thread, with or without the GIL */
  TcStatus (*copy)(int index, void* to, const void* from, int64_t bytes);
  /* The ops that a kernel calls are seen by no mode and record no gradient. */
  TcStatus (*run)(const TcKernelCall* call);
  /* Streams are opaque and never freed. Following one makes it wait for the work of its device's
   * current stream, and then be the current one. */
  void* (*current_stream)(int index);
  TcStatus (*follow_stream)(void* stream);
} TcBackend;

typedef struct TcApi {
  uint32_t version;

  /* Errors are kept per thread. */
  const char* (*last_error)(void);
  TcStatus (*set_error)(TcStatus status, const char* message); /* returns `status` */

  /* Null when this tcore has no op of exactly that signature. */
  const TcOp* (*find_op)(const char* signature);
  /* Takes every argument, defaults included. On failure no result is set. */
  TcStatus (*call)(const TcOp* op, const TcValue* arguments, TcValue* results);
  TcStatus (*call_below_autograd)(const TcOp* op, const TcValue* arguments, TcValue* results);
  void (*release_result)(TcValue* result);

  void (*retain)(TcTensor* tensor);
  void (*release)(TcTensor* tensor);
  /* The address of the first element, once pending work is done. */
  TcStatus (*data)(TcTensor* tensor, void** address);
  void* (*to_python)(TcTensor* tensor);   /* a new reference, or null with a Python error */
  TcTensor* (*from_python)(void* object); /* borrowed; null when it is no tensor */

  /* Grad mode is per thread. Setting it returns what it was. */
  int (*grad_enabled)(void);
  int (*set_grad_enabled)(int enabled);
  void (*register_autograd)(const TcAutograd* hooks); /* which must outlive every tensor */
  void** (*autograd_slot)(TcTensor* tensor);
  uint32_t* (*write_count)(TcTensor* tensor); /* the version, shared with its views */
  TcTensor* (*base)(TcTensor* tensor);        /* borrowed; null unless it is a view */
  TcTensor* (*grad)(TcTensor* tensor);        /* borrowed, or null */
  void (*set_grad)(TcTensor* tensor, TcTensor* grad);
  /* A new tensor with the same memory and version, but no base and no history. No mode sees it. */
  TcStatus (*alias)(TcTensor* tensor, TcTensor** result);
  /* Whether the caller's one reference is the only way to reach the tensor or its memory. */
  int (*is_exclusive)(TcTensor* tensor);

  void (*register_backend)(int device_type, const TcBackend* backend); /* which must stay */
  const TcBackend* (*backend)(int device_type);                        /* or null */
  /* New tensors, which no mode sees. Null strides mean contiguous ones. */
  TcStatus (*empty)(int32_t rank, const int64_t* shape, const int64_t* strides, int dtype,
                    TcDevice device, TcTensor** result);
  TcStatus (*view)(TcTensor* tensor, int32_t rank, const int64_t* shape, const int64_t* strides,
                   int64_t offset, int dtype, TcTensor** result);
  /* A uint8 vector on someone else's memory. Its last user calls done(owner), on any thread. */
  TcStatus (*borrow)(void* address, int64_t bytes, TcDevice device, void (*done)(void* owner),
                     void* owner, TcTensor** result);
  /* Makes a result contiguous in a shape that depended on data. */
  TcStatus (*resize)(TcTensor* tensor, int32_t rank, const int64_t* shape);
  /* Takes `count` steps of a device's counter-based generator, and gives its seed and the first.
   * A null generator is the device's default one. */
  TcStatus (*draw)(void* generator, TcDevice device, uint64_t count, uint64_t* seed,
                   uint64_t* offset);
  /* Runs a kernel written in Python, as function(*arguments, *results). */
  TcStatus (*run_in_python)(void* function, const TcKernelCall* call);
} TcApi;

#ifdef __cplusplus
}
#endif

#endif
