#pragma once

#include <cstring>
#include <utility>

#include "model/amd/gfx9/bit_math.h"
#include "model/amd/gfx9/wave.h"

/// Turns a function of one lane's values into an instruction over a whole wave. The function's
/// signature says how to read the operands: `bool` stands for a lane mask, read or written.
namespace copysim::model::gfx9 {

/// A result that also sets the lane's bit in a mask.
template <class T>
struct WithCarry {
  using Value = T;
  T value;
  bool carry;
};

/// One source operand in every lane.
template <class T>
class Source {
  static constexpr std::size_t words = sizeof(T) == sizeof(u64) ? 2 : 1;

 public:
  Source(const Wave& wave, const Operand& operand) {
    for (std::size_t word = 0; word < words; ++word) {
      if (operand.kind == Operand::Kind::vector) {
        m_words[word] = wave.vectors[operand.index + word].data();
      } else {
        m_broadcast[word].fill(
            std::bit_cast<std::array<u32, words>>(wave.uniform<T>(operand))[word]);
        m_words[word] = m_broadcast[word].data();
      }
    }
    if (!operand.field.is_whole()) select(operand.field);
    constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
    m_keep = operand.absolute ? ~sign : ~Bits{0};
    m_flip = operand.negated ? sign : 0;
  }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() = default;

  T operator[](u32 lane) const {
    Bits bits = m_words[0][lane];
    if constexpr (sizeof(T) == sizeof(u64)) bits |= Bits{m_words[1][lane]} << 32;
    if constexpr (std::is_floating_point_v<T>) bits = (bits & m_keep) ^ m_flip;
    return std::bit_cast<T>(bits);
  }

 private:
  using Bits = std::conditional_t<sizeof(T) == sizeof(u64), u64, u32>;

  void select(Field field) {
    for (u32 lane = 0; lane < wave_size; ++lane) {
      const u32 word = m_words[0][lane];
      m_broadcast[0][lane] = field.sign_extended
                                 ? bit_field(static_cast<i32>(word), field.first_bit, field.bits)
                                 : bit_field(word, field.first_bit, field.bits);
    }
    m_words[0] = m_broadcast[0].data();
  }

  std::array<const u32*, 2> m_words{};
  std::array<Lanes<u32>, words> m_broadcast;
  Bits m_keep;
  Bits m_flip;
};

template <>
class Source<bool> {
 public:
  Source(const Wave& wave, const Operand& operand) {
    // Multiplying spreads eight bits over eight bytes, which lane loops can then vectorise over.
    const u64 mask = wave.uniform<u64>(operand);
    for (u32 first = 0; first < wave_size; first += 8) {
      const u64 spread = ((mask >> first & 0xFF) * 0x0101010101010101) & 0x8040201008040201;
      std::memcpy(&m_lanes[first], &spread, sizeof spread);
    }
  }

  bool operator[](u32 lane) const { return m_lanes[lane] != 0; }

 private:
  Lanes<u8> m_lanes;
};

inline void store_mask(Wave& wave, const Operand& operand, const Lanes<u8>& flags) {
  u64 mask = 0;
  for (u32 first = 0; first < wave_size; first += 8) {
    u64 eight = 0;
    std::memcpy(&eight, &flags[first], sizeof eight);
    mask |= (eight * 0x0102040810204080 >> 56) << first;
  }
  wave.set_scalar(operand, mask & wave.exec());
}

inline u32 insert(Field field, u32 value, u32 before) {
  const u32 part = field.sign_extended ? bit_field(static_cast<i32>(value), 0, field.bits)
                                       : bit_field(value, 0, field.bits);
  const u32 mask = bit_field(~u32{0}, 0, field.bits) << field.first_bit;
  return part << field.first_bit | (field.keeps_the_rest ? before & ~mask : 0);
}

template <class T>
void store_lanes(Wave& wave, const Operand& operand, const Lanes<T>& values) {
  if constexpr (sizeof(T) == sizeof(u32)) {
    const auto whole = [&](u32 lane) { return std::bit_cast<u32>(values[lane]); };
    if (operand.field.is_whole()) {
      wave.set_lanes(operand.index, whole);
    } else {
      wave.set_lanes(operand.index, [&](u32 lane) {
        return insert(operand.field, whole(lane), wave.vectors[operand.index][lane]);
      });
    }
  } else {
    for (const u32 word : {0U, 1U}) {
      wave.set_lanes(operand.index + word, [&](u32 lane) {
        return static_cast<u32>(std::bit_cast<u64>(values[lane]) >> (32 * word));
      });
    }
  }
  wave.mark(operand, false);
}

template <class Function, class Result, class... Sources>
void run_lanes(Wave& wave, const Instruction& instruction, const Sources&... sources) {
  if constexpr (requires { typename Result::Value; }) {
    Lanes<typename Result::Value> values;
    Lanes<u8> carries;
    for (u32 lane = 0; lane < wave_size; ++lane) {
      const Result result = Function{}(sources[lane]...);
      values[lane] = result.value;
      carries[lane] = result.carry;
    }
    store_lanes(wave, instruction.operands[0], values);
    store_mask(wave, instruction.operands[1], carries);
  } else {
    Lanes<std::conditional_t<std::is_same_v<Result, bool>, u8, Result>> values;
    for (u32 lane = 0; lane < wave_size; ++lane) values[lane] = Function{}(sources[lane]...);
    if constexpr (std::is_same_v<Result, bool>) {
      store_mask(wave, instruction.operands[0], values);
    } else {
      store_lanes(wave, instruction.operands[0], values);
    }
  }
}

template <class Function, class Result, class... Arguments, std::size_t... Index>
void run_with_sources(Wave& wave, const Instruction& instruction,
                      std::index_sequence<Index...> /*indices*/) {
  constexpr std::size_t results = requires { typename Result::Value; } ? 2 : 1;
  // A source that the assembly leaves out is the destination: the accumulator of `v_fmac`.
  const auto operand = [&](std::size_t index) -> const Operand& {
    const Operand& listed = instruction.operands[results + index];
    return listed.kind == Operand::Kind::none ? instruction.operands[0] : listed;
  };
  run_lanes<Function, Result>(wave, instruction, Source<Arguments>(wave, operand(Index))...);
}

template <class Function, class Result, class... Arguments>
Execute lanewise_with(Result (Function::* /*signature*/)(Arguments...) const) {
  return [](Wave& wave, const Instruction& instruction) {
    run_with_sources<Function, Result, Arguments...>(wave, instruction,
                                                     std::index_sequence_for<Arguments...>{});
  };
}

template <class Function>
Execute lanewise(Function /*function*/) {
  return lanewise_with(&Function::operator());
}

}  // namespace copysim::model::gfx9
