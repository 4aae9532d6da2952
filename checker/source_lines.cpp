#include "checker/source_lines.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

#include "common/demangle.h"

namespace copysim::checker {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string without_parameters(const std::string& function) {
  int depth = 0;
  for (std::size_t end = function.rfind(')') + 1; end != 0; --end) {
    if (function[end - 1] == ')') ++depth;
    if (function[end - 1] == '(' && --depth == 0) return function.substr(0, end - 1);
  }
  return function;
}

Owner owner_of(Address frame) {
  // Unlike dladdr, this needs no lock that a parked thread could be holding.
  dl_find_object about;
  if (_dl_find_object(pointer_to(frame - 1), &about) != 0) return Owner::system;
  const std::string_view name = file_name(about.dlfo_link_map->l_name);
  constexpr std::array<std::pair<std::string_view, Owner>, 10> libraries{{
      {"libcopysim_transfer", Owner::program},
      {"libcopysim_", Owner::copysim},
      {"libhsa-runtime64", Owner::rocr},
      {"libhsakmt", Owner::rocr},
      {"libamdhip64", Owner::hip},
      {"libc.so", Owner::system},
      {"libstdc++", Owner::system},
      {"libgomp", Owner::system},
      {"libasan", Owner::system},
      {"ld-linux", Owner::system},
  }};
  for (const auto& [prefix, owner] : libraries) {
    if (name.starts_with(prefix)) return owner;
  }
  return Owner::program;
}

/// HIP's entry points leave no frame of their own, so this follows the x86 call that went to one.
std::string function_called_before(Address next) {
  const auto is_at = [](Address address, std::string_view code) {
    return std::string_view{pointer_to<const char>(address), code.size()} == code;
  };
  const auto target_of = [](Address end_of_instruction) {
    std::int32_t distance = 0;
    std::memcpy(&distance, pointer_to(end_of_instruction - sizeof distance), sizeof distance);
    return end_of_instruction + distance;
  };
  Dl_info about{};
  Address slot = 0;
  if (is_at(next - 6, "\xFF\x15")) {
    slot = target_of(next);
  } else if (is_at(next - 5, "\xE8") && dladdr(pointer_to(target_of(next)), &about) != 0) {
    Address stub = target_of(next);
    for (const std::string_view prefix : {"\xF3\x0F\x1E\xFA", "\xF2"}) {  // endbr64, bnd
      if (is_at(stub, prefix)) stub += prefix.size();
    }
    if (is_at(stub, "\xFF\x25")) slot = target_of(stub + 6);
  }
  const bool is_named = dladdr(pointer_to(slot), &about) != 0 &&
                        dladdr(*pointer_to<void*>(slot), &about) != 0 && about.dli_sname != nullptr;
  return is_named ? demangled(about.dli_sname) : "";
}

/// libdw's own search needs .debug_aranges, which clang does not write.
Dwarf_Die* unit_at(Dwfl_Module* module, Address address, Dwarf_Addr& bias) {
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) return unit;
  }
  return nullptr;
}

SourceFrame frame_at(std::string function, const char* file, std::uint64_t line) {
  const std::string_view path = file != nullptr ? file : "?";
  return {.function = std::move(function),
          .place = fmt::format("{}:{}", file_name(path), line),
          .is_library = path.find("/include/c++/") != std::string_view::npos ||
                        path.find("/include/hip/") != std::string_view::npos ||
                        path.find("/bits/") != std::string_view::npos};
}

/// The inlined calls that hold the address, outermost first.
void find_inlined_calls(Dwarf_Die scope, Address address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const bool holds_it = dwarf_haspc(&child, address) > 0;
    if (holds_it && dwarf_tag(&child) == DW_TAG_inlined_subroutine) calls.push_back(child);
    // Namespaces, and the classes of lambdas, have no addresses but hold functions that do.
    if (holds_it || calls.empty()) find_inlined_calls(child, address, calls);
    if (holds_it) return;
  }
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

void add_frames(Dwfl_Module* module, Address address, std::vector<SourceFrame>& frames) {
  const char* symbol = dwfl_module_addrname(module, address);
  const std::string function = symbol != nullptr ? without_parameters(demangled(symbol)) : "?";
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = unit_at(module, address, bias);
  Dwarf_Line* row = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  if (row == nullptr) {
    Dwarf_Addr start = 0;
    const char* path =
        dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    frames.push_back({function, fmt::format("{}+{:#x}", file_name(path), address - start)});
    return;
  }

  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  dwarf_lineno(row, &line);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(unit, &files, nullptr);
  std::vector<Dwarf_Die> calls;
  find_inlined_calls(*unit, address - bias, calls);
  for (; !calls.empty(); calls.pop_back()) {
    const char* name = dwarf_diename(&calls.back());
    frames.push_back(frame_at(name != nullptr ? name : "?", file, line));
    file = dwarf_filesrc(files, number_of(calls.back(), DW_AT_call_file), nullptr, nullptr);
    line = static_cast<int>(number_of(calls.back(), DW_AT_call_line));
  }
  frames.push_back(frame_at(function, file, line));
}

std::vector<SourceFrame> read_frames(std::span<const Address> stack) {
  // Only what is in the modules themselves: libdw's usual search can reach out to a server.
  static const Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf,
                                        .find_debuginfo = [](auto...) { return -1; }};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> process(dwfl_begin(&callbacks), dwfl_end);
  dwfl_linux_proc_report(process.get(), gettid());
  dwfl_report_end(process.get(), nullptr, nullptr);

  std::vector<SourceFrame> frames;
  for (const Address frame : stack) {
    Dwfl_Module* module = dwfl_addrmodule(process.get(), frame - 1);
    if (module == nullptr || owner_of(frame) != Owner::program) continue;
    add_frames(module, frame - 1, frames);
    if (frames.back().function == "main") break;
  }
  return frames;
}

}  // namespace

Caller Caller::of(std::span<const Address> stack) {
  Caller caller;
  std::optional<Owner> first;
  bool is_in_hip = false;
  for (; !stack.empty(); stack = stack.subspan(1)) {
    const Owner owner = owner_of(stack.front());
    if (!first && owner != Owner::copysim && owner != Owner::system) first = owner;
    if (owner == Owner::program) break;
    is_in_hip |= owner == Owner::hip;
  }
  if (is_in_hip && !stack.empty()) caller.hip_call = function_called_before(stack.front());
  caller.owner = first.value_or(Owner::copysim);
  caller.in_program = stack;
  return caller;
}

std::vector<SourceFrame> source_frames(std::span<const Address> stack) {
  // libdw needs more stack than a signal handler or a small thread has.
  namespace context = boost::context;
  std::vector<SourceFrame> frames;
  context::fiber(std::allocator_arg, context::fixedsize_stack{(8_MiB).count()},
                 [&](context::fiber&& back) {
                   frames = read_frames(stack);
                   return std::move(back);
                 })
      .resume();
  return frames;
}

}  // namespace copysim::checker
