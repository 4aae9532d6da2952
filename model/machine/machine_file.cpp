#include "model/machine/machine_file.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "common/embedded_file.h"
#include "common/input_error.h"
#include "model/machine/settings.h"
#include "model/machine/toml_values.h"

namespace copysim {
std::span<const EmbeddedFile> preset_files();
}

namespace copysim::machine {
namespace {

constexpr std::int64_t file_format = 1;
constexpr Bytes largest_file = 1_MiB;

std::optional<std::string_view> preset_text(std::string_view name) {
  for (const EmbeddedFile& file : preset_files()) {
    if (file.name == name) return file.content;
  }
  return std::nullopt;
}

/// The preset that gives every key of its family.
std::string_view root_preset(Family family) {
  return family == Family::videocore ? "rpi3" : default_preset;
}

/// What holds for a whole family, and so has no key.
Machine blank_machine(Family family) {
  Machine machine{.family = family};
  if (family == Family::videocore) {
    machine.gpu.count = machine.host.sockets = 1;
    machine.gpu.large_bar = true;
    // The ARM's own side of a copy to or from a buffer is never the slower one.
    machine.host.uncached_copy = machine.host.memory.peak = {1e6};
    machine.host.memory.efficiency = 1;
  }
  return machine;
}

/// A machine with its keys, which take longer to list than a file takes to parse.
struct Editor {
  Machine& machine;
  std::vector<Setting> settings = settings_of(machine);
};

const Setting& find_setting(const Editor& editor, std::string_view key) {
  const auto found = std::ranges::find(editor.settings, key, &Setting::key);
  if (found != editor.settings.end()) return *found;

  const std::string_view section = key.substr(0, key.find('.'));
  std::vector<std::string> neighbours;
  for (const Setting& setting : editor.settings) {
    if (setting.key.starts_with(std::string{section} + '.')) neighbours.push_back(setting.key);
  }
  throw InputError(
      neighbours.empty()
          ? fmt::format("unknown key '{}'; `copysim machines {}` lists the keys", key,
                        root_preset(editor.machine.family))
          : fmt::format("unknown key '{}'; that section has {}", key, fmt::join(neighbours, ", ")));
}

std::string text_of(const toml::node& node, std::string_view key) {
  const std::optional<std::string> text = node.value_exact<std::string>();
  if (!text) throw InputError(fmt::format("{} must be text in quotes", key));
  return *text;
}

/// A machine that is cut down to fewer GPUs loses their links, unless the user listed those.
void drop_links_of_absent_gpus(Machine& machine) {
  if (machine.provenance["xgmi.links"].basis == Basis::user) return;
  std::erase_if(machine.xgmi.links, [&](const XgmiBundle& link) {
    return std::max(link.first, link.second) >= machine.gpu.count;
  });
}

/// A value stands alone, or in a table with its basis and source.
void apply(const Editor& editor, const std::string& key, const toml::node& node) {
  const Setting& setting = find_setting(editor, key);
  Provenance provenance;
  const toml::node* value = &node;
  if (const toml::table* table = node.as_table()) {
    value = table->get("value");
    if (value == nullptr) throw InputError(fmt::format("{} has no value", key));
    for (const auto& [name, item] : *table) {
      const std::string inner_key = fmt::format("{}.{}", key, name.str());
      if (name == "basis") {
        provenance.basis = enum_from_toml<Basis>(inner_key, item);
      } else if (name == "source") {
        provenance.source = text_of(item, inner_key);
      } else if (name != "value") {
        throw InputError(fmt::format("unknown key '{}'", inner_key));
      }
    }
  }
  assign(setting, *value);
  editor.machine.provenance[key] = provenance;
  if (key == "gpu.count") drop_links_of_absent_gpus(editor.machine);
}

Machine load_preset(std::string_view name);

void apply_top_level(Machine& machine, std::string_view key, const toml::node& node) {
  if (key == "name") {
    machine.name = text_of(node, key);
  } else if (key == "description") {
    machine.description = text_of(node, key);
  } else if (key == "format") {
    if (node.value_exact<std::int64_t>() != file_format) {
      throw InputError(fmt::format("format must be {}, not {}", file_format, to_text(node)));
    }
  } else if (key == "family") {
    if (enum_from_toml<Family>(std::string{key}, node) != machine.family) {
      throw InputError(fmt::format("family must be its base's, {}", name_of(machine.family)));
    }
  } else if (key != "base") {
    apply({machine}, std::string{key}, node);
  }
}

/// What was fitted to one machine is a guess for another, unless it is a cost of software.
void mark_as_borrowed(Machine& base) {
  for (auto& [key, provenance] : base.provenance) {
    if (provenance.basis == Basis::fitted && !is_of_software(key))
      provenance = {Basis::guess, "as " + base.name};
  }
}

/// A whole machine as an earlier copysim printed it, with no section `rocm`, has the costs that
/// later keys stand for in its other values. Those of the root preset must not be added to them.
void neutralise_later_keys(const Editor& editor, const toml::table& table) {
  const auto is_given = [&](const Setting& setting) {
    return table.at_path(setting.key).node() != nullptr;
  };
  const auto is_lacking = [&](const Setting& setting) {
    const bool is_of_engines = setting.key.starts_with("sdma.") || setting.key.starts_with("aql.");
    return is_of_engines && setting.neutral.empty() && !is_given(setting);
  };
  if (table.contains("base") || table.contains("rocm") ||
      std::ranges::any_of(editor.settings, is_lacking))
    return;
  for (const Setting& setting : editor.settings) {
    if (setting.neutral.empty() || is_given(setting)) continue;
    apply(editor, setting.key, toml::parse(fmt::format("value = {}", setting.neutral)).at("value"));
  }
}

/// What a file leaves out comes from its base: its family's root preset, unless it names another.
Machine from_table(const toml::table& table, std::string_view origin, std::string name) {
  const auto located = [&](const toml::node& node, auto&& action) {
    try {
      action();
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", origin, node.source().begin.line, error.what()));
    }
  };

  Family family = Family::amd;
  if (const toml::node* node = table.get("family")) {
    located(*node, [&] { family = enum_from_toml<Family>("family", *node); });
  }
  Machine machine = blank_machine(family);
  if (const toml::node* base = table.get("base")) {
    located(*base, [&] { machine = load_preset(text_of(*base, "base")); });
    if (preset_text(origin)) mark_as_borrowed(machine);
  } else if (origin != root_preset(family)) {
    machine = load_preset(root_preset(family));
  }
  machine.name = std::move(name);
  machine.description.clear();

  const Editor editor{machine};
  for (const auto& outer : table) {
    const std::string_view section = outer.first.str();
    if (!outer.second.is_table()) {
      located(outer.second, [&] { apply_top_level(machine, section, outer.second); });
      continue;
    }
    for (const auto& inner : *outer.second.as_table()) {
      const std::string key = fmt::format("{}.{}", section, inner.first.str());
      located(inner.second, [&] { apply(editor, key, inner.second); });
    }
  }
  neutralise_later_keys(editor, table);
  return machine;
}

Machine load_preset(std::string_view name) {
  const std::optional<std::string_view> text = preset_text(name);
  if (!text) {
    throw InputError(fmt::format("unknown machine '{}': it is neither a file nor a preset ({})",
                                 name, fmt::join(preset_names(), ", ")));
  }
  return from_table(toml::parse(*text), name, std::string{name});
}

Machine load_file(const std::filesystem::path& file) {
  if (Bytes{std::filesystem::file_size(file)} > largest_file) {
    throw InputError(fmt::format("{}: a machine file is at most 1 MiB", file.string()));
  }
  try {
    const toml::table table = toml::parse_file(file.string());
    if (table.empty()) throw InputError(fmt::format("{} is empty", file.string()));
    return from_table(table, file.string(), file.stem().string());
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("{}:{}: {}", file.string(), error.source().begin.line, error.description()));
  }
}

void apply_override(Machine& machine, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) {
    throw InputError(fmt::format("--set takes KEY=VALUE, not '{}'", assignment));
  }
  const std::string key = assignment.substr(0, equals);
  const std::string text = assignment.substr(equals + 1);
  toml::table parsed;
  try {
    parsed = toml::parse("value = " + text);
  } catch (const toml::parse_error&) {
    parsed.insert("value", text);  // The shell has taken the quotes off a word.
  }
  apply({machine}, key, parsed.at("value"));
}

}  // namespace

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : preset_files()) names.emplace_back(file.name);
  return names;
}

Machine load_machine(std::string_view preset_or_file, std::span<const std::string> overrides) {
  std::error_code unreadable;
  const bool is_file =
      !preset_text(preset_or_file) && std::filesystem::is_regular_file(preset_or_file, unreadable);
  Machine machine = is_file ? load_file(preset_or_file) : load_preset(preset_or_file);
  for (const std::string& assignment : overrides) apply_override(machine, assignment);
  check_consistency(machine);
  return machine;
}

std::string to_toml(Machine machine) {
  std::string text = fmt::format("format = {}\nname = {}\ndescription = {}\n", file_format,
                                 toml_string(machine.name), toml_string(machine.description));
  if (machine.family != Family::amd) {
    text += fmt::format("family = \"{}\"\n", name_of(machine.family));
  }
  std::string section;
  for (const Setting& setting : settings_of(machine)) {
    const std::size_t dot = setting.key.find('.');
    if (section != setting.key.substr(0, dot)) {
      section = setting.key.substr(0, dot);
      text += fmt::format("\n[{}]\n", section);
    }
    const Provenance& provenance = machine.provenance.at(setting.key);
    const std::string source =
        provenance.source.empty() ? "" : ", source = " + toml_string(provenance.source);
    text += fmt::format("# {}\n{} = {{ value = {}, basis = \"{}\"{} }}\n", setting.meaning,
                        setting.key.substr(dot + 1), to_text(setting), name_of(provenance.basis),
                        source);
  }
  return text;
}

}  // namespace copysim::machine
