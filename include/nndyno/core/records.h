// The parts of a result that the folders below `result` fill in. docs/result.schema.json describes each key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/core/error.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/tensor.h"

namespace nndyno {

// Why a worker did not do what it was asked.
struct Fault {
  ErrorKind kind = ErrorKind::failed;
  std::string message;
  std::optional<std::string> phase;
  std::optional<std::int64_t> iteration;  // which of that process's runs, warm-up included, counting from 1
  std::optional<std::string> signal;
  std::optional<std::int32_t> exit_code;
  std::optional<std::int64_t> runtime_code;
  std::optional<std::string> stderr_tail;
  std::optional<std::int64_t> thread;             // of a stress test, from 1; `iteration` is then that thread's
  std::optional<std::vector<std::string>> stack;  // innermost first
  NNDYNO_FIELDS(kind, message, phase, iteration, signal, exit_code, runtime_code, stderr_tail, thread, stack)
};

// Cores of one kind.
struct Cluster {
  std::vector<std::int32_t> cpus;
  std::optional<std::string> core;
  std::optional<double> max_mhz;
  std::optional<std::string> governor;
  NNDYNO_FIELDS(cpus, core, max_mhz, governor)
};

struct Battery {
  double charge = 0;   // from 0 to 1
  std::string status;  // charging, discharging, full and so on
  std::optional<double> temperature_c;
  NNDYNO_FIELDS(charge, status, temperature_c)
};

// What could explain a number. A reading that the system does not offer is absent.
struct Machine {
  std::string brand;
  std::string model;
  std::string os;
  std::string architecture;
  std::string cpu;
  std::int64_t cpu_count = 0;
  std::vector<std::int32_t> allowed_cpus;
  std::optional<double> cpu_quota;  // a container's limit, in cores
  std::optional<std::string> governor;
  std::optional<double> frequency_mhz;
  std::optional<double> temperature_c;  // the hottest zone
  std::optional<double> load_average;
  std::int64_t memory_bytes = 0;
  std::int64_t available_memory_bytes = 0;
  std::optional<std::string> soc;
  std::vector<Cluster> clusters;                 // slowest first
  std::map<std::string, double> temperatures_c;  // by zone
  std::optional<Battery> battery;
  std::optional<std::string> libc;
  std::optional<std::int64_t> android_sdk;
  std::optional<bool> vnni;  // on x86: without it, products of bytes can overflow
  NNDYNO_FIELDS(brand, model, os, architecture, cpu, cpu_count, allowed_cpus, cpu_quota, governor, frequency_mhz,
                temperature_c, load_average, memory_bytes, available_memory_bytes, soc, clusters, temperatures_c,
                battery, libc, android_sdk, vnni)
};

// What loading, compiling and warming up a model added to the worker's resident memory.
struct MemoryUse {
  std::int64_t added_bytes = 0;
  std::int64_t peak_bytes = 0;               // the most that it added at any moment
  std::int64_t process_bytes = 0;            // the whole worker, the runtime's libraries included
  std::optional<std::int64_t> device_bytes;  // all that the worker holds of a GPU's memory, where the driver tells
  NNDYNO_FIELDS(added_bytes, peak_bytes, process_bytes, device_bytes)
};

// `opaque` is a file or a folder that only an adapter can read.
NNDYNO_ENUM(ModelFormat, tflite, onnx, pte, openvino, ort, opaque, gguf)

// A way to call a model: a TFLite signature, an ExecuTorch method, or the one graph of another format.
struct Signature {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  NNDYNO_FIELDS(name, inputs, outputs)
};

using Counts = std::map<std::string, std::int64_t>;

// What a language model's file states besides its tensors.
struct DecoderFacts {
  std::optional<std::int64_t> context;                 // the most tokens that it takes
  std::optional<std::int64_t> cache_bytes;             // of a cache of a fixed size inside it
  std::optional<std::int64_t> cache_values_per_token;  // of one inside it that grows
  bool has_tokenizer = false;
  std::optional<std::int64_t> state_bytes;    // the part of cache_bytes that later tokens write over
  std::optional<std::int64_t> padding_token;  // which it leaves out of its state
  NNDYNO_FIELDS(context, cache_bytes, cache_values_per_token, has_tokenizer, state_bytes, padding_token)
};

// What a model's file says, with no runtime asked.
struct ModelSummary {
  ModelFormat format = ModelFormat::tflite;
  std::string version;  // of the format, and of its operator sets
  std::string producer;
  bool quantized = false;
  std::vector<Signature> signatures;
  Counts operators;                              // by type, with those in subgraphs and functions
  Counts weights;                                // constant elements, by the format's type in our spelling
  Counts backends;                               // the parts that were compiled ahead of time, by backend
  std::vector<std::string> external_files;       // relative to the model's folder
  std::optional<std::string> product_precision;  // the least that it allows for activations beside integer weights
  std::optional<DecoderFacts> decoder;
  std::optional<std::string> activation_precision;  // the integers to which its own operators quantise activations
  NNDYNO_FIELDS(format, version, producer, quantized, signatures, operators, weights, backends, external_files,
                product_precision, decoder, activation_precision)
};

struct Size {
  int width = 0;
  int height = 0;
  NNDYNO_FIELDS(width, height)
  bool operator==(const Size&) const = default;
};

NNDYNO_ENUM(ResizeFilter, nearest, area, bilinear, bicubic, lanczos)

// How a picture gets the input's size. With a `crop` below 1, each keeps that share of the middle.
//   square: cut the largest middle part that has the input's proportions, then scale it
//   cover: scale until it covers the input, then cut the middle
//   stretch: scale each axis by itself
//   letterbox: scale until it fits inside the input, and pad with grey
NNDYNO_ENUM(Framing, square, cover, stretch, letterbox)
NNDYNO_ENUM(ChannelOrder, rgb, bgr)

struct Preprocess {
  std::string preset;
  Framing framing = Framing::stretch;
  double crop = 1;
  ResizeFilter filter = ResizeFilter::bilinear;
  // The input is (pixel - mean) / deviation, with pixels in 0..255 and channels in the model's order.
  std::vector<double> mean{127.5, 127.5, 127.5};
  std::vector<double> deviation{127.5, 127.5, 127.5};
  ChannelOrder channels = ChannelOrder::rgb;
  bool raw_bytes = false;  // an 8-bit input takes the pixels as they are (int8: less 128), whatever its quantisation
  NNDYNO_FIELDS(preset, framing, crop, filter, mean, deviation, channels, raw_bytes)
  bool operator==(const Preprocess&) const = default;
};

// An element passes when |actual - expected| <= atol + rtol * |expected|, in real values.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
  NNDYNO_FIELDS(atol, rtol)
};

// In real values, summed in double precision. A string is off by 1 or by 0.
struct TensorError {
  std::optional<std::string> mismatch;  // why the two cannot be compared at all
  std::int64_t elements = 0;
  std::int64_t outside = 0;     // elements beyond the tolerance, those in `non_finite` included
  std::int64_t non_finite = 0;  // NaN or infinity on one side, and something else on the other
  double max_abs = 0;
  std::int64_t worst_index = 0;
  double mse = 0;
  double relative = 0;      // the error's L2 norm over the expected tensor's
  double passing_atol = 0;  // the least atol that would pass with the same rtol
  NNDYNO_FIELDS(mismatch, elements, outside, non_finite, max_abs, worst_index, mse, relative, passing_atol)

  bool passed() const { return !mismatch && outside == 0; }
};

// An error passes element by element, or else by its norm.
struct LayerTolerance {
  double atol = 0;  // an element may be off by atol + rtol * |reference|
  double rtol = 0;
  double share = 0;     // of the elements, which may be off by more
  double relative = 0;  // the most that LayerError::relative may be
  NNDYNO_FIELDS(atol, rtol, share, relative)
};

struct Extremes {
  std::int64_t nan = 0;
  std::int64_t infinite = 0;
  std::int64_t saturated = 0;  // quantised, and at an end of the range that does not stand for zero
  NNDYNO_FIELDS(nan, infinite, saturated)
};

// The measures are over the elements that are finite on both sides.
struct LayerError {
  bool passes = true;
  double max_abs = 0;
  double mean_abs = 0;
  double relative = 0;  // |error| / |reference| by the Euclidean norm; 1 against a reference of zeros
  std::optional<double> cosine;
  std::optional<double> snr_db;  // absent without error or without signal
  std::int64_t worst_index = 0;
  std::int64_t outside = 0;    // elements beyond atol and rtol
  std::int64_t unmatched = 0;  // strings that differ, and NaNs and infinities that the other side lacks
  Extremes reference;
  Extremes candidate;
  NNDYNO_FIELDS(passes, max_abs, mean_abs, relative, cosine, snr_db, worst_index, outside, unmatched, reference,
                candidate)

  // For ranking: a new NaN is worse than any finite error.
  double severity() const;
};

struct ErrorPicture {
  std::vector<std::int64_t> histogram;  // of candidate - reference, in equal bins from -max_abs to max_abs
  std::int64_t rows = 0;                // bands of channels; the columns are bands of positions
  std::vector<std::int32_t> heat;       // row by row, each cell's largest error in 255ths of max_abs
  NNDYNO_FIELDS(histogram, rows, heat)
};

// Each value stands for the samples that round to it.
struct Histogram {
  std::vector<std::int64_t> values_ns;
  std::vector<std::int64_t> counts;
  NNDYNO_FIELDS(values_ns, counts)
};

struct Bounds {
  double low = 0;
  double high = 0;
  NNDYNO_FIELDS(low, high)
};

NNDYNO_ENUM(Verdict, inconclusive, same, faster, slower)

}  // namespace nndyno
