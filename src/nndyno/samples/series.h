// Many samples in one .npys file, as the Python package writes those that it has in memory. It holds what numpy.save
// writes, again and again: for each sample an array of its inputs' names, and then an array for each name.
#pragma once

#include <atomic>

#include "nndyno/core/tensor.h"
#include "nndyno/os/file.h"

namespace nndyno {

inline bool is_series(const Path& file) { return file.extension() == ".npys"; }

class SampleSeries {
 public:
  explicit SampleSeries(const Path& file);

  std::size_t size() const { return starts_.size() - 1; }
  // "inputs[12]"
  std::string name(std::size_t index) const;
  ByteView bytes_of(std::size_t index) const;
  // Its arrays, each with its name. Called from several threads.
  std::vector<Tensor> read(std::size_t index) const;

 private:
  void count_resident(std::size_t bytes) const;

  std::string stem_;
  FileBytes file_;
  std::vector<std::size_t> starts_{0};  // and the end of the last
  mutable std::atomic<std::size_t> resident_ = 0;
};

}  // namespace nndyno
