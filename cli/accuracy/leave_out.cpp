#include "cli/accuracy/leave_out.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "cli/accuracy/candidates.h"
#include "cli/accuracy/fit.h"
#include "model/machine/machine_file.h"

namespace copysim::accuracy {
namespace {

using machine::Basis;

bool was_fitted(const Tunable& preset, const std::string& key) {
  return preset.machine().provenance.at(key).basis == Basis::fitted;
}

/// Values in place of all that was fitted to a machine. What no other preset has a fit for comes
/// from the default preset, or stays if that has nothing but a fit of its own.
Values borrowed_by(const std::string& name) {
  const Tunable own(machine::load_machine(name));
  const Tunable usual(machine::load_machine(machine::default_preset));
  std::deque<Tunable> others;
  for (const std::string& preset : machine::preset_names()) {
    const machine::Machine other = machine::load_machine(preset);
    if (preset != name && other.family == machine::Family::amd) others.emplace_back(other);
  }

  Values values;
  for (const Candidate& each : candidates()) {
    const std::string key{each.key};
    if (!was_fitted(own, key)) continue;
    // A host link of xGMI is like the other xGMI links, and unlike PCIe.
    constexpr std::string_view host_link = "host_link.";
    const bool is_of_link = key.starts_with(host_link) && !key.ends_with("peer_payload_bytes");
    const bool is_xgmi = is_of_link && own.machine().host_link.xgmi;
    const std::string like = is_xgmi ? "xgmi." + key.substr(host_link.size()) : key;
    std::vector<double> fitted;
    for (const Tunable& other : others) {
      if (was_fitted(other, like) && (!is_of_link || is_xgmi || !other.machine().host_link.xgmi)) {
        fitted.push_back(other.get(like));
      }
    }
    if (fitted.empty()) fitted.push_back(usual.get(like));
    std::ranges::sort(fitted);
    values[key] = (fitted[(fitted.size() - 1) / 2] + fitted[fitted.size() / 2]) / 2;
  }
  return values;
}

std::string fold_of(const Measurement& row, LeaveOut part) {
  const Experiment& experiment = row.experiments.front();
  switch (part) {
    case LeaveOut::route: return row.path + ' ' + row.route;
    case LeaveOut::size: return std::to_string(experiment.bytes.count());
    case LeaveOut::buffers:
      return fmt::format("{} {}", experiment.buffers, experiment.chunk.count());
    default: return {};
  }
}

std::vector<FractionalTime> predict_one_machine(const std::vector<Measurement>& rows, LeaveOut part,
                                                const Simulator& simulator) {
  const Values start = borrowed_by(rows.front().setup.machine);
  if (part == LeaveOut::machine) return simulator.run(rows, start);

  // These runs only correct the estimates. No measured time enters them.
  const std::vector<FractionalTime> simulated = simulator.run(rows, {});
  std::set<std::string> folds;
  for (const Measurement& row : rows) {
    if (part != LeaveOut::buffers || row.kind == Kind::staged) folds.insert(fold_of(row, part));
  }

  std::vector<FractionalTime> times = simulated;
  for (const std::string& fold : folds) {
    FitTask task{.start = start};
    std::vector<Measurement> unseen;
    std::vector<std::size_t> places;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (fold_of(rows[index], part) == fold) {
        unseen.push_back(rows[index]);
        places.push_back(index);
      } else if (is_fitted(rows[index])) {
        task.rows.push_back(rows[index]);
        task.simulated.push_back(simulated[index]);
      }
    }
    Values values = fit(task);
    values.insert(start.begin(), start.end());
    const std::vector<FractionalTime> predicted = simulator.run(unseen, values);
    for (std::size_t index = 0; index < places.size(); ++index)
      times[places[index]] = predicted[index];
  }
  return times;
}

}  // namespace

std::vector<FractionalTime> predict(const std::vector<Measurement>& rows, LeaveOut part,
                                    const Simulator& simulator) {
  if (part == LeaveOut::nothing) return simulator.run(rows, {});
  std::map<std::string, std::vector<std::size_t>> by_machine;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    by_machine[rows[index].setup.machine].push_back(index);
  }
  std::vector<FractionalTime> times(rows.size());
  for (const auto& [name, places] : by_machine) {
    std::vector<Measurement> own;
    for (const std::size_t place : places) own.push_back(rows[place]);
    const std::vector<FractionalTime> predicted = predict_one_machine(own, part, simulator);
    for (std::size_t index = 0; index < places.size(); ++index)
      times[places[index]] = predicted[index];
  }
  return times;
}

}  // namespace copysim::accuracy
