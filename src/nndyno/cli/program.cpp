#include "nndyno/cli/program.h"

#include <filesystem>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/cli/project.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/core/wording.h"
#include "nndyno/os/self.h"

namespace nndyno::cli {

Command all_commands() {
  Command program{
      .name = "nndyno",
      .summary = "Benchmark, check, stress and debug neural networks on real runtimes",
      .examples = {"nndyno bench hf:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx", "nndyno bench --help"},
      .subcommands = {
          bench_command(), generate_command(), tune_command(),         compare_command(), suite_command(),
          merge_command(), support_command(),  accelerators_command(), stress_command(),  inspect_command(),
          eval_command(),  score_command(),    dump_command(),         diff_command(),    profile_command(),
          show_command(),  report_command(),   runtimes_command(),     devices_command(),
      }};
  add_project_flags(program);
  return program;
}

int run_program(int argc, char** argv) {
  survive_failed_writes();
  reuse_freed_memory();
  try {
    Command program = all_commands();
    program.subcommands.push_back(completion_command(program));
    return parse_and_run(program, argc, argv);
  } catch (const Error& error) {
    print_notice(error.what());
    return exit_status(error.kind());
  } catch (const std::filesystem::filesystem_error& error) {
    print_notice(error.path1().string() + ": " + error.code().message());
    return exit_status(ErrorKind::bad_input);
  } catch (const std::bad_alloc&) {
    print_notice(out_of_memory("this command").what());
    return exit_status(ErrorKind::failed);
  } catch (const std::exception& error) {
    print_notice(error.what());
    return exit_status(ErrorKind::failed);
  }
}

}  // namespace nndyno::cli
