#pragma once

#include <deque>
#include <map>

#include "hsa_shim/runtime/code_object.h"
#include "hsa_shim/runtime/owned_memory.h"
#include "model/amd/gfx9/kernel_descriptor.h"
#include "model/context.h"

namespace copysim::hsa {

using machine::NodeId;

/// Code objects that have been loaded into GPUs' memory, and their symbols.
class Executable {
 public:
  struct Symbol {
    std::string name;
    std::optional<NodeId> gpu;  ///< Nothing for a variable of the whole program.
    Address address = 0;
    Bytes size;
    bool is_constant = false;
    std::optional<model::gfx9::KernelDescriptor> kernel;
    hsa_executable_symbol_t handle{};
  };

  explicit Executable(model::Context& context) : m_context(context) {}

  /// Returns where it was put.
  Address load(const CodeObject& object, NodeId gpu, model::MemoryKind kind);
  /// A variable of the program's, to which code objects may refer.
  void define(Symbol variable);

  [[nodiscard]] Symbol* find(std::string_view name, std::optional<NodeId> gpu);
  [[nodiscard]] std::deque<Symbol>& symbols() { return m_symbols; }

  hsa_profile_t profile = HSA_PROFILE_BASE;
  hsa_default_float_rounding_mode_t rounding = HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT;
  bool frozen = false;

 private:
  Address target_of(const CodeObject::Relocation& relocation, NodeId gpu, Address base);
  void add(Symbol symbol);

  model::Context& m_context;
  std::deque<OwnedMemory> m_images;
  std::deque<Symbol> m_symbols;
  std::map<std::pair<std::string_view, std::optional<NodeId>>, Symbol*> m_by_name;
};

}  // namespace copysim::hsa
