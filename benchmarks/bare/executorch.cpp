#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include "loop.h"
#include "nndyno/runtimes/common/library.h"

int main(int /*argc*/, char** argv) {
  using executorch::runtime::Error;
  const nndyno::runtimes::Library kernels(argv[1]);
  executorch::extension::Module module(argv[2]);
  require(module.load_forward() == Error::Ok);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Module::execute does more than the call that we time
  executorch::runtime::Method& method = *module.method("forward").get();
  const auto ones = executorch::extension::ones({1, 4});
  print_median(
      argv[3], [&] { return method.execute() == Error::Ok; },
      [&] { require(method.set_input(*ones, 0) == Error::Ok && method.set_input(*ones, 1) == Error::Ok); });
}
