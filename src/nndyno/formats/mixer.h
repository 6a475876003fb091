// Makes the models that lie between a quantised model and the float one that it was made from.
#pragma once

#include <iosfwd>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nndyno/core/tensor.h"

namespace nndyno {

// The least that can return to float by itself: as a rule, one operator.
struct QuantizedLayer {
  std::vector<std::string> nodes;    // in the quantised model
  std::vector<std::string> exclude;  // what the quantiser calls them; none if one has no name
  bool renamed = false;              // the float model lacks one of those names
  std::string type;                  // these four are from the float model
  std::optional<std::string> module_;
  std::int64_t weights = 0;
  std::set<std::string> float_nodes;
};

using LayerSet = std::set<std::size_t>;  // places in Mixer::layers

// What of a mix is written.
struct MixCut {
  std::vector<std::string> outputs;  // none: the model's own
  LayerSet known_from;               // another mix
  std::vector<TensorInfo> known;     // of its tensors; each becomes an input if this mix would compute it alike
  bool packed = false;               // large weights stay in Mixer::kPack, so that it is quick to write and to load
};

class Mixer {
 public:
  // What is written needs the quantised model's external files beside it, and the float model's in this folder.
  static constexpr const char* kFloatFolder = "nndyno-float";
  static constexpr const char* kPack = "nndyno-weights";

  virtual ~Mixer() = default;

  // Writes what the quantiser would have made, had it been told to exclude these.
  virtual void write(const LayerSet& in_float, const MixCut& cut, std::ostream& out) const = 0;

  // The file of weights that all packed mixes share.
  virtual void write_pack(std::ostream& out) const = 0;

  // A few of that mix's tensors, spread over it, through each of which passes all that the layers before it computed.
  virtual std::vector<std::string> waypoints(const LayerSet& in_float) const = 0;

  // For the quantiser.
  std::vector<std::string> names_of(const LayerSet& set) const {
    std::vector<std::string> names;
    for (const std::size_t i : set) names.insert(names.end(), layers[i].exclude.begin(), layers[i].exclude.end());
    return names;
  }

  std::vector<QuantizedLayer> layers;  // in running order
  std::set<LayerSet> groups;           // each surrounds a tensor, which is rounded unless all of it is in float
};

}  // namespace nndyno
