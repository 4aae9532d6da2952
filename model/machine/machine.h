#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/address.h"
#include "common/enum_names.h"
#include "common/units.h"

/// What a machine is made of. settings.h gives each quantity its key, range and meaning.
namespace copysim::machine {

inline constexpr std::uint32_t max_gpus = 16;

enum class Target { gfx900, gfx906, gfx908, gfx90a };
constexpr auto names_of(Target) {
  return std::to_array<std::string_view>({"gfx900", "gfx906", "gfx908", "gfx90a"});
}

struct Memory {
  Bytes size;
  Bandwidth peak;
  double efficiency = 0;
  Time latency{};
};

/// The cost of an operation that goes through memory page by page.
struct PagedCost {
  Time fixed{};
  Time per_page{};

  [[nodiscard]] Time over(AddressRange range) const {
    return fixed + per_page * (range.whole_pages().size().count() / page_size.count());
  }
};

struct Host {
  std::uint32_t cores = 0;
  std::uint32_t clock_mhz = 0;
  Memory memory;
  Bytes cache;
  Bandwidth cached_copy;
  Bandwidth uncached_copy;
  Bandwidth bar_write;
  Bytes bar_read_outstanding;
  Time call{};
  Time clock_read{};
  Time yield{};
  Time submit{};
  Time allocate{};
  PagedCost pin;
  PagedCost unpin;
  Time wake_spinning{};
  Time wake_sleeping{};

  [[nodiscard]] Time time_to_allocate(bool on_gpu, Bytes size) const {
    return on_gpu ? allocate : pin.over(AddressRange::of(0, size));
  }
  [[nodiscard]] Time time_to_free(bool on_gpu, Bytes size) const {
    return on_gpu ? allocate : unpin.over(AddressRange::of(0, size));
  }
};

/// How a link carries data, whatever its width and speed.
struct Protocol {
  Bytes payload;
  Bytes write_header;
  Bytes read_header;
  Bytes request;
  Bytes acknowledgement;
  double utilisation = 0;
  Time latency{};
};

struct HostLink {
  std::uint32_t generation = 0;
  std::uint32_t lanes = 0;
  Protocol protocol;
};

/// `width` xGMI links side by side between two GPUs.
struct XgmiBundle {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  std::uint32_t width = 0;
};

struct Xgmi {
  std::vector<XgmiBundle> links;
  std::uint32_t lanes = 0;
  double gigatransfers = 0;
  Protocol protocol;
};

struct Gpu {
  std::uint32_t count = 0;
  std::string product;
  Target target{};
  std::uint32_t compute_units = 0;
  std::uint32_t clock_mhz = 0;
  Bytes l2_cache;
  Memory memory;
  bool large_bar = false;
  bool peer_access = false;
};

struct Sdma {
  std::uint32_t engines = 0;
  std::uint32_t xgmi_engines = 0;
  Bandwidth ceiling;
  Bytes outstanding;
  Time doorbell{};
  Time setup{};
  Time packet{};
  Time row{};
};

struct Aql {
  Time doorbell{};
  Time packet{};
  Time launch{};
  Time release{};
};

enum class Basis { specification, fitted, guess, user };
constexpr auto names_of(Basis) {
  return std::to_array<std::string_view>({"specification", "fitted", "guess", "user"});
}

/// Why a value is what it is.
struct Provenance {
  Basis basis = Basis::user;
  std::string source;
};

struct Machine {
  std::string name;
  std::string description;
  Host host;
  HostLink host_link;
  Xgmi xgmi;
  Gpu gpu;
  Sdma sdma;
  Aql aql;
  std::map<std::string, Provenance, std::less<>> provenance;  ///< By key.
};

}  // namespace copysim::machine
