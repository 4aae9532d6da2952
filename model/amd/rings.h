#pragma once

#include <cstdint>

#include "common/address.h"

namespace copysim::model {

/// An SDMA ring. Its pointers count bytes and never wrap.
struct SdmaRing {
  Address base = 0;
  Bytes size;
  Address read_pointer = 0;  ///< Where the engine publishes how far it has come.
};

enum class QueueId : std::uint32_t {};

}  // namespace copysim::model
