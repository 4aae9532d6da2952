#include "cli/sweep/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "common/csv.h"
#include "common/readable.h"
#include "model/machine/values.h"

namespace copysim::sweep {
namespace {

using Lines = std::vector<std::string>;
using Tree = nlohmann::ordered_json;

std::string where(const Point& fixed) { return fixed.empty() ? "" : " at " + display(fixed); }

void describe_shifts(const std::vector<Shift>& shifts, Lines& lines) {
  if (shifts.empty())
    lines.emplace_back("    no guessed parameter moves it by 5% when halved or doubled");
  for (const Shift& shift : shifts) {
    lines.push_back(fmt::format("    with the guess {}={}: {}", shift.key, shift.value,
                                shift.size ? readable(Bytes{*shift.size}) : "no crossover"));
  }
}

void describe_standing(const Standing& standing, Lines& lines) {
  const Contest& contest = standing.contest;
  const auto name = [&](const std::string& rival) { return display(contest.axis, rival); };
  Lines rivals;
  std::ranges::transform(contest.rivals, std::back_inserter(rivals), name);
  lines.push_back(fmt::format("Crossovers of {}={}{}:", contest.axis, fmt::join(rivals, ","),
                              where(contest.fixed)));
  Lines unbeaten;
  std::ranges::transform(standing.unbeaten, std::back_inserter(unbeaten), name);
  if (unbeaten.size() > 1) {
    lines.push_back(fmt::format("  none: {} tie at every size", fmt::join(unbeaten, " and ")));
  } else if (!unbeaten.empty()) {
    lines.push_back(fmt::format("  none: {} is fastest{} at every size", unbeaten.front(),
                                standing.has_ties ? ", or ties," : ""));
  }
  for (const Crossover& crossover : standing.crossovers) {
    lines.push_back(fmt::format(
        "  {} overtakes {} at {} (between {} and {} bytes)", name(crossover.to),
        name(crossover.from), readable(Bytes{crossover.above}), crossover.below, crossover.above));
    if (crossover.shifts) describe_shifts(*crossover.shifts, lines);
  }
}

struct NamedThreshold {
  std::string_view name;
  std::string_view option;
  std::string_view hcc_variable;
  const Thresholds::Setting& setting;
};

std::array<NamedThreshold, 3> named(const Thresholds& found) {
  return {{{"direct_below", "--direct-below", "HCC_H2D_STAGING_THRESHOLD", found.direct_below},
           {"pin_uploads_above", "--pin-uploads-above", "HCC_H2D_PININPLACE_THRESHOLD",
            found.pin_uploads_above},
           {"pin_downloads_above", "--pin-downloads-above", "HCC_D2H_PININPLACE_THRESHOLD",
            found.pin_downloads_above}}};
}

std::string certainty_of(const Thresholds::Setting& setting) {
  const std::span most =
      std::span{setting.guesses}.first(std::min<std::size_t>(setting.guesses.size(), 3));
  if (!setting.range) {
    return fmt::format("guesses could undo it, chiefly {}; measure before using it",
                       fmt::join(most, ", "));
  }
  return fmt::format("guesses allow {} to {}, chiefly {}", readable(Bytes{setting.range->first}),
                     readable(Bytes{setting.range->second}), fmt::join(most, ", "));
}

void describe_thresholds(const Thresholds& found, Lines& lines) {
  lines.push_back(
      fmt::format("Thresholds{}, for buffers that are copied more than once:", where(found.fixed)));
  Lines fields;
  Lines options;
  Lines variables;
  for (const auto& [name, option, variable, setting] : named(found)) {
    lines.push_back(fmt::format("  {:<20}{:>11}  {}", name,
                                setting.size ? readable(Bytes{*setting.size}) : "none",
                                setting.reason));
    if (!setting.guesses.empty())
      lines.push_back(fmt::format("{:35}{}", "", certainty_of(setting)));
    if (!setting.size || !setting.range) continue;
    fields.push_back(fmt::format(".{} = {}", name, *setting.size));
    options.push_back(fmt::format("{} {}", option, *setting.size));
    variables.push_back(fmt::format("{}={}", variable, *setting.size >> 10));
  }
  if (fields.empty()) return;
  lines.push_back(fmt::format("  C++:      {{{}}}", fmt::join(fields, ", ")));
  lines.push_back(fmt::format("  copysim:  {}", fmt::join(options, " ")));
  lines.push_back(fmt::format("  HCC:      {}", fmt::join(variables, " ")));
}

Tree thresholds_json(const Thresholds& found) {
  Tree json = {{"fixed", found.fixed}};
  for (const NamedThreshold& each : named(found)) {
    const Thresholds::Setting& setting = each.setting;
    const std::string name{each.name};
    json[name] = setting.size ? Tree(*setting.size) : Tree();
    json["ranges"][name] = setting.range ? Tree(*setting.range) : Tree();
    json["guesses"][name] = setting.guesses;
  }
  return json;
}

/// The settings among the points that ask for a compiler which does not exist.
std::set<std::string> caveats_of(const Subject& subject, const std::vector<Row>& rows) {
  std::set<Point> compilers;
  for (const Row& row : rows) {
    if (!row.outcome.time) continue;
    Point point = row.point;
    std::erase_if(point, [](const auto& axis) {
      return axis.first != "machine" && axis.first != "vc4.better_builtins" &&
             axis.first != "vc4.implicit_locks";
    });
    compilers.insert(std::move(point));
  }
  std::set<std::string> caveats;
  for (const Point& point : compilers) {
    auto values = machine::values_of(subject.machine_at(point));
    if (values["vc4.better_builtins"] == "true") {
      caveats.emplace("VC4C lacks copysim_dma_copy_2d, the intrinsic behind vc4.better_builtins");
    }
    if (values["vc4.implicit_locks"] == "false") {
      caveats.emplace("vc4.implicit_locks is false, but VC4C always takes those locks");
    }
  }
  return caveats;
}

Lines conclusions_of(const Question& question, const Findings& findings) {
  Lines lines;
  for (const std::string& reason : question.subject.incomplete_because) {
    lines.push_back("These times are of an incomplete run: " + reason);
  }
  const auto failures =
      std::ranges::count_if(findings.rows, [](const Row& row) { return !row.outcome.time; });
  if (failures != 0)
    lines.push_back(fmt::format("{} of {} points failed.", failures, findings.rows.size()));
  if (!question.wants_thresholds && !findings.best.empty()) {
    lines.emplace_back("Best:");
    for (const Row& row : findings.best) {
      lines.push_back(
          fmt::format("  {}: {}{}", display(row.point), readable(*row.outcome.time),
                      row.ties != 0 ? fmt::format(", in a tie with {} more", row.ties) : ""));
    }
  }
  for (const std::string& caveat : caveats_of(question.subject, findings.rows)) {
    lines.push_back("no Pi can run this: " + caveat);
  }
  for (const Standing& standing : findings.standings) describe_standing(standing, lines);
  for (const Thresholds& found : findings.thresholds) describe_thresholds(found, lines);
  return lines;
}

Tree row_json(const Row& row) {
  Tree json = {{"point", row.point}};
  if (row.outcome.time) {
    json["time_ns"] = row.outcome.time->count();
  } else {
    json["error"] = row.outcome.error;
  }
  return json;
}

Tree crossover_json(const Contest& contest, const Crossover& crossover) {
  Tree json = {{"axis", contest.axis},           {"fixed", contest.fixed},
               {"from", crossover.from},         {"to", crossover.to},
               {"below_bytes", crossover.below}, {"above_bytes", crossover.above}};
  for (const Shift& shift : crossover.shifts.value_or(std::vector<Shift>{})) {
    json["shifts"].push_back({{"key", shift.key},
                              {"value", shift.value},
                              {"bytes", shift.size ? Tree(*shift.size) : Tree()}});
  }
  return json;
}

}  // namespace

std::string to_text(const Question& question, const Findings& findings) {
  std::vector<Lines> table(findings.rows.size() + 1);
  for (const Axis& axis : question.axes) {
    Lines column{axis.name};
    for (const Row& row : findings.rows)
      column.push_back(display(axis.name, row.point.at(axis.name)));
    const std::size_t width = std::ranges::max(column, {}, &std::string::size).size();
    for (std::size_t index = 0; index < column.size(); ++index) {
      table[index].push_back(fmt::format("{:>{}}", column[index], width));
    }
  }
  std::string text = fmt::format("{}  {:>11}\n", fmt::join(table.front(), "  "), "time");
  for (std::size_t index = 0; index < findings.rows.size(); ++index) {
    const Outcome& outcome = findings.rows[index].outcome;
    text += fmt::format("{}  {:>11}\n", fmt::join(table[index + 1], "  "),
                        outcome.time ? readable(*outcome.time) : "failed: " + outcome.error);
  }
  text += '\n';
  for (const std::string& line : conclusions_of(question, findings)) text += line + '\n';
  return text;
}

std::string to_csv(const Question& question, const Findings& findings) {
  CsvWriter csv;
  for (const Axis& axis : question.axes) csv.text(axis.name);
  csv.text("time_ns", "error").end_row();
  for (const auto& [point, outcome, ties] : findings.rows) {
    for (const Axis& axis : question.axes) csv.text(point.at(axis.name));
    csv.number(outcome.time ? std::to_string(outcome.time->count()) : "");
    csv.text(outcome.error).end_row();
  }
  return csv.take();
}

std::string to_json(const Question& question, const Findings& findings, check::Metric metric) {
  Tree json = {{"format", 1},
               {"model_version", traces::model_version},
               {"subject", question.subject.title()},
               {"machine", question.subject.machine.load().name},
               {"metric", question.subject.is_bench() ? "copy" : name_of(metric)},
               {"incomplete_because", question.subject.incomplete_because},
               {"compared", question.compared}};
  for (const char* list : {"axes", "rows", "best", "crossovers", "thresholds"})
    json[list] = Tree::array();
  for (const Axis& axis : question.axes)
    json["axes"].push_back({{"name", axis.name}, {"values", axis.values}});
  for (const Row& row : findings.rows) json["rows"].push_back(row_json(row));
  for (const Row& row : findings.best) json["best"].push_back(row_json(row));
  for (const Standing& standing : findings.standings) {
    for (const Crossover& crossover : standing.crossovers) {
      json["crossovers"].push_back(crossover_json(standing.contest, crossover));
    }
  }
  for (const Thresholds& found : findings.thresholds) {
    json["thresholds"].push_back(thresholds_json(found));
  }
  json["conclusions"] = conclusions_of(question, findings);
  return json.dump(1, ' ', false, Tree::error_handler_t::replace) + '\n';
}

}  // namespace copysim::sweep
