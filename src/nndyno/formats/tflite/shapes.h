// The output of one TFLite operator, where the file leaves its sizes open.
#pragma once

#include "nndyno/formats/shape_rules.h"
#include "nndyno/formats/tflite/file.h"
#include "nndyno/formats/work.h"

namespace nndyno::shapes {

struct TfliteCall {
  const tflite::File& file;
  const tflite::Operator& op;
  std::string type;
  std::vector<Known> inputs;

  bool is(std::string_view types) const { return is_among(type, types); }
  const Shape& dims(std::size_t input) const { return inputs.at(input).dims(); }

  // By its place in the schema's table of options.
  template <class Number>
  Number option(int place, Number otherwise = 0) const {
    const auto* table = reinterpret_cast<const flatbuffers::Table*>(op.options());
    if (table == nullptr) return otherwise;
    const auto field = static_cast<flatbuffers::voffset_t>(4 + 2 * place);
    expect(table->VerifyField<Number>(verifier_of(file.bytes()), field, sizeof(Number)));
    return table->GetField<Number>(field, otherwise);
  }
};

// Its first. Throws Unknown.
Known output_of(const TfliteCall& call);

std::optional<Product> product_in(const TfliteCall& call);

// 0 for an operator that is known to have no products. Throws Unknown.
std::int64_t macs_of(const TfliteCall& call, const Known& output);

}  // namespace nndyno::shapes
