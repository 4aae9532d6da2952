#include "cli/accuracy/leave_out.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/accuracy/fit.h"
#include "model/machine/machine_file.h"

namespace copysim::accuracy {
namespace {

using machine::Basis;
using machine::Machine;
using Rows = std::vector<Measurement>;

/// What was fitted to each machine, by its name.
using Fits = std::map<std::string, Values>;

/// Those of software are left out: every preset has them, whichever it was that showed them.
Fits fits_of_presets() {
  Fits fits;
  for (const std::string& name : machine::preset_names()) {
    const Tunable preset(machine::load_machine(name));
    if (preset.machine().family != machine::Family::amd) continue;
    for (const Candidate& each : candidates()) {
      if (preset.machine().provenance.at(each.key).basis == Basis::fitted &&
          !machine::is_of_software(each.key)) {
        fits[name][each.key] = preset.get(each.key);
      }
    }
  }
  return fits;
}

/// For each key that a fit could change: the median of the donors' fits, or else its usual value.
Values borrowed(const Machine& own, const Fits& donors) {
  std::map<std::string, bool> has_xgmi_to_host;
  for (const auto& [name, values] : donors) {
    has_xgmi_to_host[name] = machine::load_machine(name).host_link.xgmi;
  }
  Values values;
  for (const Candidate& each : candidates()) {
    if (own.provenance.at(each.key).basis == Basis::specification) continue;
    // A host link of xGMI is like the other xGMI links, and unlike PCIe.
    constexpr std::string_view host_link = "host_link.";
    const bool is_of_link = each.key.starts_with(host_link);
    const bool is_xgmi = is_of_link && own.host_link.xgmi;
    const std::string like = is_xgmi ? "xgmi." + each.key.substr(host_link.size()) : each.key;
    Numbers fitted;
    for (const auto& [name, fit] : donors) {
      if (fit.contains(like) && (!is_of_link || is_xgmi || !has_xgmi_to_host[name])) {
        fitted.push_back(fit.at(like));
      }
    }
    if (fitted.empty()) fitted.push_back(each.usual);
    std::ranges::sort(fitted);
    values[each.key] = (fitted[(fitted.size() - 1) / 2] + fitted[fitted.size() / 2]) / 2;
  }
  return values;
}

Fits without(Fits fits, const std::string& name, LeaveOut part) {
  const machine::Target target = machine::load_machine(name).gpu.target;
  std::erase_if(fits, [&](const auto& other) {
    return other.first == name ||
           (part != LeaveOut::machine && machine::load_machine(other.first).gpu.target == target);
  });
  return fits;
}

Rows sound(Rows rows) {
  std::erase_if(rows, std::not_fn(is_fitted));
  return rows;
}

/// Each machine is fitted from the usual values alone. A preset would not do, since its fit rests
/// on guesses that it has borrowed from the very machine that is to be left out.
Fits independent_fits(const std::map<std::string, Rows>& machines, const Simulator& simulator) {
  if (machines.size() == 1) return fits_of_presets();
  Fits fits;
  for (const auto& [name, rows] : machines) {
    if (const Rows used = sound(rows); !used.empty()) {
      const Values start = borrowed(machine::load_machine(name), {});
      fits[name] = Jacobian(used, start, simulator).fit(start);
    }
  }
  return fits;
}

std::vector<std::string> folds_of(const Rows& rows, LeaveOut part) {
  std::map<std::string, std::set<Bytes>> sweeps;
  const auto sweep_of = [](const Measurement& row) {
    return fmt::format("{} {} {}", row.dataset, row.path, name_of(row.kind));
  };
  for (const Measurement& row : rows) sweeps[sweep_of(row)].insert(row.bytes());

  std::vector<std::string> folds;
  for (const Measurement& row : rows) {
    const Experiment& experiment = row.experiments.front();
    if (part == LeaveOut::route) {
      folds.push_back(row.path + ' ' + row.route);
    } else if (part == LeaveOut::size) {
      folds.push_back(std::to_string(row.bytes().count()));
    } else if (part == LeaveOut::half_of_sizes) {
      const std::set<Bytes>& sizes = sweeps[sweep_of(row)];
      folds.emplace_back(std::distance(sizes.begin(), sizes.find(row.bytes())) % 2 == 0 ? "even"
                                                                                        : "odd");
    } else {
      folds.push_back(row.kind == Kind::staged
                          ? fmt::format("{} {}", experiment.buffers, experiment.chunk.count())
                          : "");
    }
  }
  return folds;
}

std::vector<FractionalTime> predict_by_folds(const Rows& rows, LeaveOut part,
                                             const Simulator& simulator) {
  const std::string& name = rows.front().setup.machine;
  const Machine own = machine::load_machine(name);
  Values start = borrowed(own, without(fits_of_presets(), name, LeaveOut::family));
  std::erase_if(start, [&](const auto& each) {
    return own.provenance.at(each.first).basis != Basis::fitted;
  });

  // All folds share these slopes. No measured time enters them.
  const Jacobian slopes(rows, {}, simulator);
  std::vector<FractionalTime> times = slopes.times();
  const std::vector<std::string> folds = folds_of(rows, part);
  for (const std::string& fold : std::set(folds.begin(), folds.end())) {
    if (fold.empty()) continue;
    std::vector<std::size_t> used;
    Rows unseen;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (folds[index] == fold) unseen.push_back(rows[index]);
      if (folds[index] != fold && is_fitted(rows[index])) used.push_back(index);
    }
    Values values = slopes.fit_by_slopes(used, start);
    values.insert(start.begin(), start.end());
    const std::vector<FractionalTime> predicted = simulator.run(unseen, values);
    auto next = predicted.begin();
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (folds[index] == fold) times[index] = *next++;
    }
  }
  return times;
}

}  // namespace

std::vector<FractionalTime> predict(const Rows& rows, LeaveOut part, const Simulator& simulator) {
  if (part == LeaveOut::nothing) return simulator.run(rows, {});
  std::map<std::string, Rows> machines;
  for (const Measurement& row : rows) machines[row.setup.machine].push_back(row);
  const bool is_whole = part == LeaveOut::machine || part == LeaveOut::family;
  const Fits fits = is_whole ? independent_fits(machines, simulator) : Fits{};

  std::vector<FractionalTime> times(rows.size());
  for (const auto& [name, own] : machines) {
    const std::vector<FractionalTime> predicted =
        is_whole
            ? simulator.run(own, borrowed(machine::load_machine(name), without(fits, name, part)))
            : predict_by_folds(own, part, simulator);
    auto next = predicted.begin();
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (rows[index].setup.machine == name) times[index] = *next++;
    }
  }
  return times;
}

}  // namespace copysim::accuracy
