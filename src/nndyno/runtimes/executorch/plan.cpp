#include "nndyno/runtimes/executorch/plan.h"

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/flat.h"

namespace nndyno::runtimes::pte {
namespace {

// Field and union numbers in ExecuTorch's program.fbs.
constexpr int kProgramPlans = 1;
enum PlanField { values = 2, inputs, outputs, chains, operators, delegates };
constexpr int kChainInstructions = 2;
constexpr int kTensorDynamism = 8;
constexpr int kTensorValue = 5;
constexpr int kKernelCall = 1;
constexpr int kDelegateCall = 2;

// Values and instructions each hold one union: its kind, then its table.
int union_type(const flat::Table* holder) { return flat::number<std::uint8_t>(holder, 0); }
const flat::Table* content_of(const flat::Table* holder) { return flat::table(holder, 1); }

std::vector<bool> bounded(const flat::Table* plan, PlanField list) {
  const auto all = flat::tables(plan, values);
  std::vector<bool> flags;
  for (const int index : flat::items<int>(plan, list)) {
    const flat::Table* tensor = union_type(all.at(index)) == kTensorValue ? content_of(all[index]) : nullptr;
    flags.push_back(tensor != nullptr && flat::number<std::int8_t>(tensor, kTensorDynamism) != 0);
  }
  return flags;
}

class InstructionReader {
 public:
  explicit InstructionReader(const flat::Table* plan)
      : operators_(flat::tables(plan, operators)), delegates_(flat::tables(plan, delegates)) {
    for (const int input : flat::items<int>(plan, inputs)) seen_.insert(input);
  }

  Instruction read(const flat::Table* holder) {
    const int kind = union_type(holder);
    const flat::Table* call = content_of(holder);
    if (call == nullptr || (kind != kKernelCall && kind != kDelegateCall)) return {};
    Instruction instruction;
    for (const int argument : flat::items<int>(call, 1)) instruction.is_result.push_back(seen_.insert(argument).second);
    const int callee = flat::number<int>(call, 0);
    if (kind == kDelegateCall) {
      instruction.type = flat::text(delegates_.at(callee), 0);
      instruction.accelerator = accelerator_name(instruction.type);
    } else {
      const std::string overload = flat::text(operators_.at(callee), 1);
      instruction.type = flat::text(operators_[callee], 0) + (overload.empty() ? "" : "." + overload);
      instruction.accelerator = "portable";
    }
    return instruction;
  }

 private:
  std::vector<const flat::Table*> operators_;
  std::vector<const flat::Table*> delegates_;
  std::set<int> seen_;
};

}  // namespace

std::string accelerator_name(std::string_view backend) {
  return lowercase(backend.substr(0, backend.rfind("Backend")));
}

Plan read_plan(ByteView program, std::size_t method) {
  const flat::Table* stored = flat::tables(flat::root(program.data()), kProgramPlans).at(method);
  Plan plan{.bounded_inputs = bounded(stored, inputs), .bounded_outputs = bounded(stored, outputs)};
  InstructionReader reader(stored);
  for (const flat::Table* chain : flat::tables(stored, chains)) {
    auto& instructions = plan.chains.emplace_back();
    for (const flat::Table* holder : flat::tables(chain, kChainInstructions))
      instructions.push_back(reader.read(holder));
  }
  return plan;
}

}  // namespace nndyno::runtimes::pte
