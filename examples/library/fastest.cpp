// Usage: fastest MODEL TARGET...   Times the model on each target, and names the fastest.
#include <nndyno/nndyno.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 3) throw nndyno::bad_input("usage: fastest MODEL TARGET...");
  nndyno::BenchOptions options;
  options.models = {argv[1]};
  for (int i = 2; i < argc; ++i) options.targets.push_back(nndyno::parse_target(argv[i]));
  options.timing.max_time = std::chrono::seconds(2);

  const nndyno::Document document = nndyno::bench(options);
  std::cout << nndyno::to_text(nndyno::page_of(document));

  const nndyno::Result* fastest = nullptr;
  for (const nndyno::Result& result : document.results) {
    if (result.status != nndyno::Status::ok) continue;
    if (fastest == nullptr || result.latency->median_ns < fastest->latency->median_ns) fastest = &result;
  }
  if (fastest == nullptr) return 1;
  std::cout << "lowest median: " << fastest->target << '\n';
} catch (const nndyno::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
