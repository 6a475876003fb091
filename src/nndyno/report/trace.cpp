#include "nndyno/report/report.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/result/fields_json.h"

namespace nndyno {
namespace {

// Slices on one track must nest or follow each other, so operators that overlap get a track each.
class Tracks {
 public:
  std::size_t place(Duration start, Duration end) {
    auto free = std::ranges::find_if(ends_, [&](Duration busy_until) { return busy_until <= start; });
    if (free == ends_.end()) free = ends_.emplace(free);
    *free = end;
    return free - ends_.begin() + 1;
  }

 private:
  std::vector<Duration> ends_;
};

Json slice(const std::string& name, std::size_t process, std::size_t track, Duration start, Duration length) {
  const auto microseconds = [](Duration time) { return std::chrono::duration<double, std::micro>(time).count(); };
  return {{"ph", "X"},
          {"name", name},
          {"pid", process},
          {"tid", track},
          {"ts", microseconds(start)},
          {"dur", microseconds(length)}};
}

}  // namespace

std::string to_trace_json(const Document& document) {
  Json events = Json::array();
  for (std::size_t process = 1; process <= document.results.size(); ++process) {
    const Result& result = document.results[process - 1];
    if (!result.profile) continue;
    events.push_back(
        {{"ph", "M"}, {"name", "process_name"}, {"pid", process}, {"args", {{"name", subject_of(result)}}}});
    events.push_back(slice("run", process, 0, {}, result.profile->timeline_ns));
    Tracks tracks;
    Duration last_end{};
    for (const OperatorTime& time : result.profile->timeline) {
      const Duration start = time.start_ns.value_or(last_end);
      last_end = start + time.duration_ns;
      Json event = slice(time.type, process, tracks.place(start, last_end), start, time.duration_ns);
      event["cat"] = time.ran_on;
      event["args"] = {{"name", time.name}, {"start_is_measured", time.start_ns.has_value()}};
      events.push_back(std::move(event));
    }
  }
  return json_text({{"traceEvents", events}, {"displayTimeUnit", "ns"}});
}

}  // namespace nndyno
