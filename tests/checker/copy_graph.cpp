// Performs the steps in a file. Each has a function of its own, by which findings name it.

#include <array>
#include <deque>
#include <fstream>
#include <thread>
#include <utility>

#include "graph_step.h"
#include "tests/hsa/hsa_machine.h"

namespace copysim::testing {
namespace {

struct Graph {
  std::deque<Buffer> buffers;
  std::array<Signal, most_steps> signals;
};

template <std::size_t Number>
void perform(const Step& step, Graph& graph) {
  const Buffer& to = graph.buffers[step.to.buffer];
  const Buffer& from = graph.buffers[step.from.buffer];
  std::vector<hsa_signal_t> after;
  for (std::size_t index = 0; index < Number; ++index) {
    if ((step.after >> index & 1U) == 0) continue;
    after.push_back(graph.signals[index]);
    if (step.kind == Step::Kind::wait) graph.signals[index].wait();
  }
  if (step.kind == Step::Kind::copy) {
    check(hsa_amd_memory_async_copy(to.at(step.to.offset), to.agent(), from.at(step.from.offset),
                                    from.agent(), step.size, after.size(),
                                    after.empty() ? nullptr : after.data(), graph.signals[Number]));
    return;
  }
  if (step.kind == Step::Kind::cpu_copy) {
    std::memcpy(to.at(step.to.offset), from.at(step.from.offset), step.size);
  } else if (step.kind == Step::Kind::sleep) {
    std::this_thread::sleep_for(std::chrono::nanoseconds{step.size});
  }
  graph.signals[Number].set(0);
}

template <std::size_t... Numbers>
constexpr auto performers(std::index_sequence<Numbers...>) {
  return std::array{&perform<Numbers>...};
}

}  // namespace
}  // namespace copysim::testing

int main(int /*argc*/, char** argv) {
  using namespace copysim::testing;
  Graph graph;
  for (std::size_t index = 0; index < graph_buffers; ++index) {
    graph.buffers.emplace_back(index < 2 ? cpu() : gpu(index / 2 - 1), graph_buffer_size);
  }
  std::ifstream file(argv[1], std::ios::binary);
  std::size_t count = 0;
  for (Step step; file.read(reinterpret_cast<char*>(&step), sizeof step);) {
    performers(std::make_index_sequence<most_steps>{}).at(count++)(step, graph);
  }
  while (count != 0) graph.signals[--count].wait();
}
