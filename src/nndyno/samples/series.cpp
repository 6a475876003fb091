#include "nndyno/samples/series.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/samples/npy.h"

namespace nndyno {
namespace {

std::vector<std::string> take_names(ByteView& bytes) {
  const Tensor names = take_npy(bytes);
  if (names.info.dtype != DType::string || names.data.empty()) throw bad_input("it does not begin with its names");
  return unpack_strings(names.data);
}

}  // namespace

SampleSeries::SampleSeries(const Path& file) : stem_(file.stem()), file_(file) {
  ByteView rest = file_.bytes();
  try {
    do {
      const std::size_t before = rest.size();
      for (std::size_t count = take_names(rest).size(); count > 0; --count) skip_npy(rest);
      starts_.push_back(file_.bytes().size() - rest.size());
      count_resident(before - rest.size());
    } while (!rest.empty());
  } catch (const Error& error) {
    throw bad_input(fmt::format("{}: sample {}: {}", file.string(), size(), error.what()));
  }
}

// So that memory does not grow with the number of samples.
void SampleSeries::count_resident(std::size_t bytes) const {
  constexpr std::size_t kMostResident = 16 << 20;
  resident_ += bytes;
  if (resident_ < kMostResident) return;
  resident_ = 0;
  file_.release_pages();
}

std::string SampleSeries::name(std::size_t index) const { return fmt::format("{}[{}]", stem_, index); }

ByteView SampleSeries::bytes_of(std::size_t index) const {
  count_resident(starts_[index + 1] - starts_[index]);
  return file_.bytes().subspan(starts_[index], starts_[index + 1] - starts_[index]);
}

std::vector<Tensor> SampleSeries::read(std::size_t index) const try {
  ByteView bytes = bytes_of(index);
  std::vector<Tensor> arrays;
  for (std::string& name : take_names(bytes)) arrays.emplace_back(take_npy(bytes)).info.name = std::move(name);
  return arrays;
} catch (const Error& error) {
  throw bad_input(fmt::format("{}: {}", name(index), error.what()));
}

}  // namespace nndyno
