#include "sources/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <filesystem>

#include <cstring>
#include "common/demangle.h"
#include "common/libraries.h"

namespace copysim::sources {
namespace {

namespace fs = std::filesystem;

std::string without_parameters(const std::string& function) {
  int depth = 0;
  for (std::size_t end = function.rfind(')') + 1; end != 0; --end) {
    if (function[end - 1] == ')') ++depth;
    if (function[end - 1] == '(' && --depth == 0) return function.substr(0, end - 1);
  }
  return function;
}

/// Keeps no descriptor, since programs close those that they do not own.
int map_module(Dwfl_Module* /*module*/, void** /*data*/, const char* path, Dwarf_Addr /*base*/,
               char** found, Elf** elf) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  *elf = elf_begin(file, ELF_C_READ_MMAP_PRIVATE, nullptr);
  elf_cntl(*elf, ELF_C_FDREAD);
  close(file);
  *found = strdup(path);
  return -1;
}

bool has_checksum(int file, GElf_Word expected) {
  std::vector<Bytef> block(1 << 16);
  uLong checksum = 0;
  for (ssize_t size = 0; (size = read(file, block.data(), block.size())) > 0;) {
    checksum = crc32(checksum, block.data(), size);
  }
  return checksum == expected;
}

/// Looks where GDB does. libdw's own search goes on to ask a server.
int open_debug_file(Dwfl_Module* module, void** /*data*/, const char* /*name*/, Dwarf_Addr /*base*/,
                    const char* path, const char* link, GElf_Word checksum, char** /*found*/) {
  const fs::path root = "/usr/lib/debug";
  const unsigned char* id = nullptr;
  GElf_Addr where = 0;
  // With a link but no checksum, libdw wants the file that dwz shares among packages.
  if (const int size = dwfl_module_build_id(module, &id, &where);
      size > 1 && (link == nullptr || checksum != 0)) {
    const fs::path file = root / fmt::format(".build-id/{:02x}/{:02x}.debug", id[0],
                                             fmt::join(id + 1, id + size, ""));
    if (const int opened = open(file.c_str(), O_RDONLY | O_CLOEXEC); opened >= 0) return opened;
  }
  if (link == nullptr || path == nullptr) return -1;
  const fs::path folder = fs::path{path}.parent_path();
  for (const fs::path& place : {folder, folder / ".debug", root / folder.relative_path()}) {
    const int opened = open((place / link).c_str(), O_RDONLY | O_CLOEXEC);
    if (opened < 0) continue;
    if (has_checksum(opened, checksum)) return opened;
    close(opened);
  }
  return -1;
}

/// libdw's own search needs .debug_aranges, which clang does not write.
Dwarf_Die* unit_at(Dwfl_Module* module, Address address, Dwarf_Addr& bias) {
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) return unit;
  }
  return nullptr;
}

/// A kernel's launch stub, or an instance of one of the C++ library's templates.
bool is_generated(std::string_view function) {
  const std::string_view name = function.substr(0, function.find('<'));
  return function.find("__device_stub__") != std::string_view::npos ||
         name.substr(name.rfind(' ') + 1).starts_with("std::");
}

SourceFrame frame_at(std::string function, const char* file, std::uint64_t line) {
  const std::string_view path = file != nullptr ? file : "?";
  constexpr std::array library_folders{
      "/usr/include/",    "/opt/rocm",        "/include/c++/",     "/include/hip/",
      "/include/thrust/", "/include/hipcub/", "/include/rocprim/", "/bits/"};
  const bool is_library =
      is_generated(function) || std::ranges::any_of(library_folders, [&](const char* folder) {
        return path.find(folder) != std::string_view::npos;
      });
  return {.function = std::move(function),
          .file = std::string{base_name(path)},
          .line = line,
          .is_library = is_library};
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

std::vector<SourceFrame> read_frames(Dwfl_Module* module, Address address) {
  const char* symbol = dwfl_module_addrname(module, address);
  const std::string function = symbol != nullptr ? without_parameters(demangled(symbol)) : "?";
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = unit_at(module, address, bias);
  Dwarf_Line* row = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  if (row == nullptr) {
    Dwarf_Addr start = 0;
    const char* path =
        dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    return {{.function = function,
             .file = std::string{base_name(path)},
             .offset = address - start,
             .is_library = is_generated(function),
             .is_in_executable = library_at(pointer_to(address)) == _r_debug.r_map}};
  }

  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  dwarf_lineno(row, &line);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(unit, &files, nullptr);
  // With -gsplit-dwarf, the unit is a skeleton and its functions are in a .dwo file.
  Dwarf_Die split{};
  dwarf_cu_info(unit->cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  std::vector<Dwarf_Die> calls;
  find_inlined_calls(split.addr != nullptr ? split : *unit, address - bias, calls);

  std::vector<SourceFrame> frames;
  for (; !calls.empty(); calls.pop_back()) {
    const char* name = dwarf_diename(&calls.back());
    frames.push_back(frame_at(name != nullptr ? name : "?", file, line));
    file = dwarf_filesrc(files, number_of(calls.back(), DW_AT_call_file), nullptr, nullptr);
    line = static_cast<int>(number_of(calls.back(), DW_AT_call_line));
  }
  frames.push_back(frame_at(function, file, line));
  return frames;
}

}  // namespace

std::string SourceFrame::place() const {
  return line ? fmt::format("{}:{}", file, *line) : fmt::format("{}+{:#x}", file, offset);
}

const std::vector<SourceFrame>& DebugInfo::frames_at(Address address) {
  const auto [entry, is_new] = m_frames.try_emplace(address);
  if (!is_new) return entry->second;

  static const Dwfl_Callbacks callbacks{.find_elf = map_module, .find_debuginfo = open_debug_file};
  if (m_process == nullptr) m_process = dwfl_begin(&callbacks);
  Dwfl_Module* module = dwfl_addrmodule(m_process, address);
  Dwarf_Addr end = 0;
  dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
  if (address >= end) {
    dwfl_report_begin_add(m_process);
    dwfl_linux_proc_report(m_process, gettid());
    dwfl_report_end(m_process, nullptr, nullptr);
    module = dwfl_addrmodule(m_process, address);
  }
  if (module == nullptr) return entry->second;
  return entry->second = read_frames(module, address);
}

std::vector<SourceFrame> DebugInfo::frames_of(std::span<const Address> stack) {
  std::vector<SourceFrame> frames;
  const auto read = [&](boost::context::fiber&& back) {
    for (const Address return_address : stack) {
      std::ranges::copy(frames_at(return_address - 1), std::back_inserter(frames));
      if (!frames.empty() && frames.back().function == "main") break;
    }
    return std::move(back);
  };
  // libdw needs more stack than a signal handler or a small thread has.
  boost::context::fiber(std::allocator_arg, boost::context::fixedsize_stack{(8_MiB).count()}, read)
      .resume();
  return frames;
}

}  // namespace copysim::sources
