#include "nndyno/worker/timing/steps.h"

#include <algorithm>

#include "nndyno/os/denormals.h"
#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/timing/loop.h"

namespace nndyno::worker {

void check_inputs(const protocol::Step& step) {
  for (const Tensor& input : step.inputs) check_data(input.info, input.data);
}

Steps::Steps(LoadedModel& model, std::vector<protocol::Step> steps) : model_(model), steps_(std::move(steps)) {
  if (steps_.empty()) throw bad_input("there are no inputs to run");
  for (const protocol::Step& step : steps_) {
    check_inputs(step);
    views_.emplace_back(step.inputs);
  }
  met_denormals();  // those of loading and compiling do not count
}

std::size_t Steps::advance() {
  if (steps_[next_].reset && runs_begun > 1) {  // the first run finds the state fresh
    model_.reset();
    report_progress();
  }
  return next_;
}

void Steps::seek(std::int64_t step) { next_ = (step % std::ssize(steps_) + steps_.size()) % steps_.size(); }

void Steps::write(std::size_t step) {
  write_to(model_, step);
  current_ = step;
  next_ = (step + 1) % steps_.size();
}

protocol::CopyTimes Steps::time_copies(std::int64_t runs) {
  protocol::CopyTimes times;
  const auto write = [&] { times.writes.push_back(time_of([&] { model_.write_inputs(views_[*current_]); })); };
  const auto read = [&] { times.reads.push_back(time_of([&] { model_.read_outputs(); })); };
  if (runs == 0) {
    read();
    write();
  }
  for (std::int64_t i = 0; i < runs; ++i) {
    count_run();
    if (needs_feeding()) feed();  // a reset or a change of shape is no part of the copy
    write();
    model_.run();
    read();
    report_progress();
  }
  return times;
}

std::optional<protocol::DenormalTimes> Steps::time_denormals(std::int64_t runs) {
  if (!met_denormals()) return std::nullopt;
  // Steps of other sizes take other times, so one must then serve for both sides. In a sequence with state none may be
  // repeated.
  const auto sizes = [](const Tensor& input) { return input.data.size(); };
  const bool alike = std::ranges::all_of(steps_, [&](const protocol::Step& step) {
    return std::ranges::equal(step.inputs, steps_.front().inputs, {}, sizes, sizes);
  });
  if (!alike && steps_.front().reset && !std::ranges::all_of(steps_, &protocol::Step::reset)) return std::nullopt;
  protocol::DenormalTimes times{Duration::max(), Duration::max()};
  const auto run = [&](Duration& shortest) {
    count_run();
    if (!alike) seek(static_cast<std::int64_t>(current_.value_or(0)));
    feed();
    shortest = std::min(shortest, time_of([&] { model_.run(); }));
    report_progress();
  };
  for (std::int64_t i = 0; i < runs; ++i) {
    with_denormals_flushed([&] { run(times.flushed); });
    run(times.plain);
  }
  return times;
}

}  // namespace nndyno::worker
