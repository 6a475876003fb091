/* The interface between nndyno's worker and one runtime. An adapter is a shared module that exports
 * nndyno_adapter(). implement.h wraps it for those who write C++.
 *
 * Versions. Every struct begins with its size, as its writer was compiled. Later versions only append members, and a
 * reader treats those beyond `struct_size` as zero.
 *
 * Ownership. Whatever is passed to a function or to a sink's callback is borrowed until that call returns. The one
 * exception is NndynoLoad.bytes, which stays valid and unchanged until the model is unloaded.
 *
 * Threads. A runtime may be used from several threads at once. A model is used from one thread at a time.
 *
 * Order. open, describe, load, compile; then any of the rest; unload; close.
 *
 * Errors. A function that fails gives its reason to sink->error, and returns why. No exception may leave it. */
#ifndef NNDYNO_ADAPTER_H
#define NNDYNO_ADAPTER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NNDYNO_ADAPTER_VERSION 1

typedef struct NndynoRuntime NndynoRuntime;
typedef struct NndynoModel NndynoModel;

typedef int32_t NndynoStatus;
enum {
  NNDYNO_OK = 0,
  NNDYNO_BAD_INPUT = 1,   /* the user's file, option or shape is wrong */
  NNDYNO_UNSUPPORTED = 2, /* a valid request that this runtime or accelerator declines */
  NNDYNO_FAILED = 3
};

typedef int32_t NndynoDType;
enum {
  NNDYNO_OTHER = 0, /* not a tensor, or none of these types; any data is private to nndyno's own adapters */
  NNDYNO_FLOAT32,
  NNDYNO_FLOAT16,
  NNDYNO_BFLOAT16,
  NNDYNO_FLOAT64,
  NNDYNO_INT8,
  NNDYNO_INT16,
  NNDYNO_INT32,
  NNDYNO_INT64,
  NNDYNO_UINT8,
  NNDYNO_UINT16,
  NNDYNO_UINT32,
  NNDYNO_UINT64,
  NNDYNO_BOOL,
  NNDYNO_STRING, /* each element is a uint32 length and then its bytes */
  NNDYNO_COMPLEX64,
  NNDYNO_COMPLEX128
};

typedef int32_t NndynoDelegation;
enum { NNDYNO_DELEGATION_UNKNOWN = 0, NNDYNO_DELEGATED_NONE, NNDYNO_DELEGATED_PART, NNDYNO_DELEGATED_ALL };

enum {
  NNDYNO_CAN_FIX_SHAPES = 1, /* list_inputs works before compile, and compile specialises for NndynoCompile.inputs */
  NNDYNO_CAN_CACHE = 2,      /* compile honours NndynoCompile.cache_dir */
  NNDYNO_CAN_PROFILE = 4,    /* take_profile works */
  NNDYNO_CAN_OBSERVE = 8,    /* read_intermediates works, for a format whose graph the host cannot edit */
  NNDYNO_CAN_SHARE = 16,     /* share works */
  NNDYNO_CAN_HOLD = 32       /* hold works, and feed_back takes every NndynoKeeping */
};

typedef struct NndynoPair {
  const char* key;
  const char* value;
} NndynoPair;

/* Dense, row-major and little-endian. A description has no data. */
typedef struct NndynoTensor {
  size_t struct_size;
  const char* name;
  const char* alias; /* the graph's own name, where a signature gives the tensor another; or NULL */
  NndynoDType dtype;
  int32_t rank;                 /* -1 if unknown */
  const int64_t* dims;          /* -1 where dynamic */
  const char* const* dim_names; /* NULL, or `rank` names, "" where there is none */
  int32_t bounded;              /* nonzero if `dims` are upper bounds */
  int32_t quantized_axis;
  size_t scale_count; /* 0 unless quantised */
  const float* scales;
  const int64_t* zero_points; /* `scale_count` of them */
  const void* data;
  size_t data_size;
} NndynoTensor;

typedef int32_t NndynoAim;
enum {
  NNDYNO_FOR_SPEED = 0,
  NNDYNO_FOR_ROUGHER_SPEED, /* it lowers the precision, and may gain several times over */
  NNDYNO_FOR_MEMORY,
  NNDYNO_FOR_START /* a shorter load and compile */
};

/* An accelerator, or one value of an option, that `tune` should try. */
typedef struct NndynoTunable {
  size_t struct_size;
  const char* accelerator;
  const char* option; /* NULL for the accelerator itself; it may be "fp16", "fp32" or "mmap" */
  const char* value;
  NndynoAim aim;
  int32_t threaded;  /* nonzero if the accelerator runs on `threads`, or if the option matters only with several */
  int32_t quantized; /* nonzero if the option matters only to a quantised model */
} NndynoTunable;

typedef struct NndynoDescription {
  size_t struct_size;
  const char* name;
  const char* version;
  const char* formats; /* with commas between: tflite, onnx, ort, pte, openvino, or an extension of your own */
  const NndynoPair* accelerators; /* name and description; the default comes first */
  size_t accelerator_count;
  const NndynoPair* options; /* name and description; the worker refuses others. "x.*" takes any key under "x." */
  size_t option_count;
  uint64_t capabilities;
  const NndynoTunable* const* tunables; /* with none, `tune` tries only thread counts, on the default accelerator */
  size_t tunable_count;
} NndynoDescription;

typedef struct NndynoLoad {
  size_t struct_size;
  const char* path;  /* the file that holds `bytes`, with any files of weights beside it */
  const void* bytes; /* the model, aligned to a page and read-only; none if `path` is a folder */
  size_t size;
  const char* format;
  const char* accelerator; /* as the user spelt it, or "" for the default */
  int32_t threads;         /* at least 1, the caller's included */
  int32_t fp16;            /* nonzero allows float32 to be computed in float16 */
  int32_t mmap;            /* nonzero if `bytes` are mapped; do likewise with weights in other files */
  const NndynoPair* options;
  size_t option_count;
  int32_t fp32; /* nonzero forbids the runtime to lower the precision. With neither this nor `fp16`, keep its default */
} NndynoLoad;

typedef struct NndynoCompile {
  size_t struct_size;
  const NndynoTensor* const* inputs; /* none, or a description of each input with the shape that it will have */
  size_t input_count;
  const char* cache_dir; /* NULL, or a folder: save into it when it is empty, and compile from it when it is not */
  int32_t profile;       /* nonzero to record for take_profile */
  int32_t observe;       /* nonzero to record for read_intermediates */
} NndynoCompile;

typedef struct NndynoInForce {
  size_t struct_size;
  const char* accelerator;
  const char* precision; /* the type in which float32 operators are computed, such as "float32" */
  NndynoDelegation delegation;
  int32_t run_consumes_inputs;    /* nonzero if a run may overwrite its inputs, so that each needs them written anew */
  int64_t operators;              /* -1 if unknown */
  int64_t delegated_operators;    /* -1 if unknown */
  const char* const* left_behind; /* the type of each operator that the accelerator did not take */
  size_t left_behind_count;
  const NndynoPair* settings; /* "threads", and the runtime's own settings */
  size_t setting_count;
  const char* code; /* NULL, or lines that load the file `path` in this way with the runtime's own API */
  int64_t streams;  /* how many requests the model works on at once, while others wait; 0 if there is no such limit */
  const char* streams_option; /* the option that sets that */
} NndynoInForce;

typedef struct NndynoOperatorTime {
  size_t struct_size;
  const char* name;
  const char* type;
  const char* ran_on;
  int64_t run;      /* counts from 0 */
  int64_t start_ns; /* from the start of that run; -1 if unknown */
  int64_t duration_ns;
} NndynoOperatorTime;

typedef int32_t NndynoKeeping;
enum {
  NNDYNO_FED_BACK = 0, /* the output becomes the input of the next run, as a language model's cache does */
  NNDYNO_HELD,         /* the input gets its value from hold; there is no output */
  NNDYNO_KEPT,         /* the output stays where it was computed, for hold; there is no input */
  NNDYNO_DROPPED       /* nobody wants the output; there is no input */
};

/* A tensor that stays with the runtime. An input or an output that it does not have has the name "". */
typedef struct NndynoFeedback {
  size_t struct_size;
  const char* output;
  const NndynoTensor* input; /* its name, its type and its shape in the first run, which finds it full of zeros */
  int32_t in_place;          /* nonzero if both must be one buffer; answer NNDYNO_UNSUPPORTED if they cannot */
  NndynoKeeping keeping;
} NndynoFeedback;

/* Where an adapter sends what it has to say. Call it only from the calling thread. */
typedef struct NndynoSink {
  size_t struct_size;
  void* context;
  void (*error)(void* context, const char* message, const int64_t* runtime_code /* or NULL */);
  void (*description)(void* context, const NndynoDescription* description);
  void (*in_force)(void* context, const NndynoInForce* in_force);
  void (*tensor)(void* context, const NndynoTensor* tensor);
  void (*operator_time)(void* context, const NndynoOperatorTime* time);
  /* If not 0, read_outputs may send only that many of the last rows of an output, as a tensor of rows x columns. */
  int64_t last_rows;
} NndynoSink;

typedef struct NndynoAdapter {
  size_t struct_size;
  uint32_t version;

  /* `location` is the runtime's library, or a folder that holds it somewhere below; "" if there is none. */
  NndynoStatus (*open)(const char* location, NndynoRuntime** runtime, const NndynoSink* sink);
  void (*close)(NndynoRuntime* runtime);
  NndynoStatus (*describe)(NndynoRuntime* runtime, const NndynoSink* sink);

  /* Both are timed. Load parses the model; compile does all else that must precede a run. */
  NndynoStatus (*load)(NndynoRuntime* runtime, const NndynoLoad* load, NndynoModel** model, const NndynoSink* sink);
  NndynoStatus (*compile)(NndynoModel* model, const NndynoCompile* compile, const NndynoSink* sink);
  void (*unload)(NndynoModel* model);

  /* Not timed, so it may work hard to learn the truth. */
  NndynoStatus (*in_force)(NndynoModel* model, const NndynoSink* sink);

  /* Each sends one description for each tensor, in order. */
  NndynoStatus (*list_inputs)(NndynoModel* model, const NndynoSink* sink);
  NndynoStatus (*list_outputs)(NndynoModel* model, const NndynoSink* sink);

  /* Copies all the inputs, in order, to where the runtime reads them. Their shapes may differ from the last call's. */
  NndynoStatus (*write_inputs)(NndynoModel* model, const NndynoTensor* const* inputs, size_t count,
                               const NndynoSink* sink);
  /* The timed call: the runtime's run, and the wait for its device to finish. Nothing else belongs here. */
  NndynoStatus (*run)(NndynoModel* model, const NndynoSink* sink);
  /* Sends each output of the last run, in order, with its data and its real shape. */
  NndynoStatus (*read_outputs)(NndynoModel* model, const NndynoSink* sink);

  /* The rest may be NULL. */

  /* Returns the model's state to what it was after compile. Inputs must then be written again. */
  NndynoStatus (*reset)(NndynoModel* model, const NndynoSink* sink);
  /* A second handle on one compiled model, with its own inputs and outputs, for another thread. Unloaded first. */
  NndynoStatus (*share)(NndynoModel* model, NndynoModel** other, const NndynoSink* sink);
  /* Sends the operators' times in all runs since compile. Called once. */
  NndynoStatus (*take_profile)(NndynoModel* model, const NndynoSink* sink);
  /* Sends the tensors that the last run computed, in execution order, each with its operator's type as its alias. */
  NndynoStatus (*read_intermediates)(NndynoModel* model, const NndynoSink* sink);

  /* A second handle on one compiled model, in which these outputs stay with the runtime, uncopied, as the next run's
   * inputs. It lists, writes and reads only the other tensors, and reset gives those their first shapes again. It is
   * not asked to compile or what is in force. It is unloaded first, and until then `model` is not run. */
  NndynoStatus (*feed_back)(NndynoModel* model, const NndynoFeedback* const* feedback, size_t count,
                            NndynoModel** looped, const NndynoSink* sink);
  /* On such a handle: later calls are of this signature or method. What is fed back goes by name, to all of them. */
  NndynoStatus (*choose_method)(NndynoModel* model, const char* name, const NndynoSink* sink);
  /* On such a handle: gives a held or fed-back input its value, until reset. That is the kept `output` of the last run
   * of `from`, which is another such handle, uncopied; or, if `from` is NULL, the data of `input`. */
  NndynoStatus (*hold)(NndynoModel* model, const NndynoTensor* input, NndynoModel* from, const char* output,
                       const NndynoSink* sink);
} NndynoAdapter;

__attribute__((visibility("default"))) const NndynoAdapter* nndyno_adapter(void);

#ifdef __cplusplus
}
#endif

#endif
