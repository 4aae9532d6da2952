#include <cstdio>

#include "bench/costs.h"
#include "bench/engine_modes.h"
#include "bench/result_files.h"
#include "bench/tables.h"
#include "bench/traffic.h"

namespace copysim::bench {
namespace {

constexpr int error_status = 2;
constexpr int wrong_data_status = 3;

struct HsaSession {
  HsaSession() { transfer::check(hsa_init(), "start HSA, which needs a GPU or `copysim bench`"); }
  ~HsaSession() { hsa_shut_down(); }
  HsaSession(const HsaSession&) = delete;
  HsaSession& operator=(const HsaSession&) = delete;
};

/// Made first, so that an impossible request is refused before anything is measured.
struct Plan {
  Plan(const Topology& topology, const Options& options) {
    const auto wants = [&](Test test) { return std::ranges::count(options.tests, test) != 0; };
    if (wants(Test::matrix)) matrix = matrix_routes(topology, options);
    if (wants(Test::sweep)) sweeps = sweep_routes(topology, options);
    if (wants(Test::engine)) engines = engine_cases(topology, options);
  }

  std::vector<Route> matrix;
  std::vector<Route> sweeps;
  std::vector<EngineCase> engines;
};

void append(Measurements& rows, const Measurements& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

Measurements run_test(Test test, const Plan& plan, Rig& rig) {
  Measurements rows;
  switch (test) {
    case Test::topology: print_topology(rig.topology); break;
    case Test::matrix: {
      const std::size_t size = rig.options.sizes_or(64_MiB, 64_MiB, 2).back();
      for (const Route& route : plan.matrix) append(rows, measure_traffic(rig, route, {&size, 1}));
      print_matrices(rig.topology, rows);
      break;
    }
    case Test::sweep:
      for (const Route& route : plan.sweeps) {
        const Measurements sweep =
            measure_traffic(rig, route, rig.options.sizes_or(1_KiB, 512_MiB, 2));
        print_sweep(rig.topology, sweep);
        append(rows, sweep);
      }
      break;
    case Test::costs:
      rows = measure_costs(rig);
      print_costs(rows);
      break;
    case Test::engine:
      rows = measure_engines(rig, plan.engines);
      print_engines(rows);
      break;
  }
  return rows;
}

void run(const Options& options) {
  ResultFile csv(options.csv);
  ResultFile json(options.json);
  const HsaSession hsa;
  const Topology topology;
  const Plan plan(topology, options);
  Rig rig(topology, options);
  Measurements rows;
  for (const Test test : options.tests) append(rows, run_test(test, plan, rig));
  for (const std::string& operation : options.operations) {
    if (std::ranges::count(rows, operation, &Measurement::operation) == 0) {
      throw std::invalid_argument("--operations: these tests measure no '" + operation + "'");
    }
  }
  csv.publish(to_csv(topology, rows));
  json.publish(to_json(topology, rows));
}

}  // namespace
}  // namespace copysim::bench

int main(int argc, char** argv) {
  using namespace copysim::bench;
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  try {
    Options options;
    if (const std::optional<int> status = parse(argc, argv, options)) return *status;
    run(options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "copysim-bench: %s\n", error.what());
    return dynamic_cast<const WrongData*>(&error) != nullptr ? wrong_data_status : error_status;
  }
}
