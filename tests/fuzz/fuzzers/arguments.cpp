// What is typed on the command line, or kept in nndyno.toml.
#include "fuzz/fuzz.h"
#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/project.h"
#include "nndyno/core/duration.h"
#include "nndyno/device/options.h"
#include "nndyno/device/remote/address.h"
#include "nndyno/engine/filter.h"

namespace nndyno::fuzz {
namespace {

void read_target(const std::string& input) {
  const Target target = parse_target(input);
  try {
    must(parse_target(target_text(target)) == target, "a target's text names another target");
  } catch (const Error&) {
    must(false, "a target's text is refused");
  }
}

Seeds target_seeds() {
  return {"litert", "onnxruntime@1.24.1:cpu,threads=4,fp16,a.b=c\\,d", "tflite@/a\\:b.so:nnapi/x,mmap=false",
          "mine,adapter=./a.so", "all"};
}

// The first character says what the rest is.
void read_value(const std::string& input) {
  if (input.empty()) return;
  const std::string text = input.substr(1);
  if (input[0] == 's') {
    const Shape shape = parse_shape(text);
    must(parse_shape(shape_text(shape)) == shape, "a shape's text names another shape");
    element_count(shape);
  }
  if (input[0] == 't') must(parse_duration(text) >= Duration::zero(), "a duration is negative");
  if (input[0] == 'c') must(parse_cpu_list(text).size() <= 1024, "more CPUs than there can be");
  if (input[0] == 'd') remote::shell_command(text);  // only makes the words
}

Seeds value_seeds() { return {"s1x3x224", "s[1, 2]", "t1.5ms", "t2 h", "c0,2-3", "dssh:me@board:22", "dadb:1234"}; }

void read_filter(const std::string& input) { filter_of(input)("mobilenet_v1_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"); }

Seeds filter_seeds() { return {"mobile.*", "^(?!.*int8)", "(a|b+){2,3}[[:digit:]x-z]\\b$"}; }

// Each value also goes to its flag, so this reaches every flag's parser.
void read_project_file(const std::string& input) {
  const Path file = saved("nndyno.toml", input);
  cli::Command program{.subcommands = {cli::tune_command(), cli::bench_command()}};
  cli::add_project_flags(program);
  for (const cli::Command& command : program.subcommands) {
    cli::ProjectValues values = cli::read_project(file, program, command);
    for (const cli::FlagGroup& group : command.groups) {
      for (const cli::Flag& flag : group.flags) std::ranges::for_each(values[cli::project_key(flag)], flag.set);
    }
  }
}

Seeds project_seeds() {
  return {R"(models = ["a.onnx", "hf:a/b"]
on = ["litert@./lib,threads=2"]
input = { x = "in" }
dim = { batch = 8 }
max_memory = "1.5GiB"
size = "64x48"
cpus = [0, 1]
[bench]
sweep = { threads = [1, 2], batch = [1, 8] }
together = "batch,threads"
fail-if-slower = "3%"
warmup = "1s"
cold-start = true
[tune]
goal = "first-answer"
max-error = 0.01
threads = [1, 4])"};
}

const Register kProject("project", {read_project_file, project_seeds});
const Register kTarget("target", {read_target, target_seeds});
const Register kValue("value", {read_value, value_seeds});
const Register kFilter("filter", {read_filter, filter_seeds});

}  // namespace
}  // namespace nndyno::fuzz
