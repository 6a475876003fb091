#include "nndyno/engine/runner.h"

#include <algorithm>
#include <numeric>

namespace nndyno {
namespace {

Demand demand_of(std::span<Subject* const> subjects, bool first) {
  constexpr std::size_t kMostOutputBytes = 16 << 20;
  Demand demand{.pace = Duration(1)};
  std::size_t output_bytes = 1;
  for (const Subject* subject : subjects) {
    demand.running.push_back(subject->running());
    if (!subject->running()) continue;
    demand.pace += subject->last_run();
    output_bytes += subject->output_bytes();
  }
  // A batch lasts about a second at most, which is all that a crash or Ctrl-C can lose.
  const std::size_t paced = first ? 2 : 1 + std::chrono::seconds(1) / demand.pace;
  demand.most = std::min(paced, 1 + kMostOutputBytes / output_bytes);
  return demand;
}

// The request has a step for each sample but the clips, which make their own.
std::vector<Answer> answers_to(Batch::Serving& serving, Subject& subject) {
  auto& [request, samples] = serving;
  std::vector<protocol::Inference> inferences;
  if (!request.steps.empty()) inferences = subject.answer(request);
  std::vector<Answer> answers;
  for (std::size_t next = 0; const Sample& sample : samples) {
    Answer& answer =
        answers.emplace_back(Answer{.sample = sample, .job = subject.job(), .metered = request.meter_load});
    if (sample.clip) {
      answer.outputs = subject.answer(*sample.clip, request.meter_load, answer.runs);
      answer.time = std::reduce(answer.runs.begin(), answer.runs.end());
    } else {
      answer.time = inferences.at(next).time;
      answer.outputs = std::move(inferences[next++].outputs);
    }
  }
  return answers;
}

}  // namespace

void run_samples(BatchSource& feed, std::span<Subject* const> subjects, const std::function<void(Answers&)>& take) {
  for (std::size_t batches = 0; std::ranges::any_of(subjects, &Subject::running);) {
    std::optional<Batch> batch = feed.next(demand_of(subjects, batches == 0));
    if (!batch) return;
    if (batch->servings.front().samples.empty()) continue;
    Answers answers(subjects.size());
    // The first to run after the decoding finds colder caches, so each has that place in turn.
    for (std::size_t turn = 0; turn < subjects.size(); ++turn) {
      const std::size_t place = (batches + turn) % subjects.size();
      Subject& subject = *subjects[place];
      if (!subject.running()) continue;
      subject.attempt([&] {
        answers[place] = answers_to(batch->servings[batch->serving_of.empty() ? 0 : batch->serving_of[place]], subject);
      });
    }
    take(answers);
    ++batches;
  }
}

}  // namespace nndyno
