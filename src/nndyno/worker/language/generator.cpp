#include "nndyno/worker/language/generator.h"

#include <thread>

#include "nndyno/os/core_wait.h"
#include "nndyno/os/machine.h"
#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/timing/loop.h"

namespace nndyno::worker {

void Generator::begin(const protocol::BeginGeneration& request) {
  constexpr std::size_t kLeastPiece = 128;
  const std::int64_t depth = std::ssize(request.history);
  decoding_.rewind(depth);
  // In pieces, or their logits would set the peak of the memory.
  for (Tokens rest = Tokens(request.history).subspan(decoding_.position()); !rest.empty(); report_progress()) {
    const std::size_t most = decoding_.resumes() ? std::max(request.prompt.size(), kLeastPiece) : rest.size();
    const Tokens piece = rest.first(std::min(rest.size(), most));
    decoding_.feed(piece, 0);
    rest = rest.subspan(piece.size());
  }
  if (request.spoil_prefix && !tokens_.empty() && (depth == 0 || decoding_.can_cut())) {
    const std::int64_t other = request.prompt.at(0) == 0 ? 1 : 0;
    decoding_.feed({&other, 1}, 0);
    decoding_.rewind(depth);
  }
  prompt_ = request.prompt;
  forced_ = request.forced;
  tokens_.clear();
  std::this_thread::sleep_for(request.pause);
}

protocol::RoundTimes Generator::time(std::int64_t count) {
  if (prompt_.empty()) throw bad_input("there is no prompt");
  protocol::RoundTimes times;
  const Duration cpu_before = process_cpu_time();
  const HeldTime held;
  for (std::int64_t i = 0; i < count; ++i) {
    count_run();
    const std::size_t made = tokens_.size();
    const Tokens next =
        made == 0 ? Tokens(prompt_) : Tokens(made <= forced_.size() ? forced_ : tokens_).subspan(made - 1, 1);
    std::int64_t token = 0;
    times.samples.push_back(time_of([&] {
      const Tensor& logits = decoding_.feed(next, 1);
      token = greedy_.best(logits, decoding_.position() - 1);
    }));
    tokens_.push_back(token);
    report_progress();
  }
  times.held_time = held.if_kept_waiting();
  times.cpu_time = process_cpu_time() - cpu_before;
  return times;
}

}  // namespace nndyno::worker
