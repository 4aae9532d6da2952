#pragma once

#include <array>
#include <map>

#include "tests/hsa/hsa_machine.h"

/// Packets that are valid but for one change.
namespace copysim::testing::bad_packets {

using Packet = hsa_kernel_dispatch_packet_t;

inline const std::map<std::string_view, void (*)(Packet&)> changes{
    {"none", [](Packet&) {}},
    {"small-grid", [](Packet& p) { p.workgroup_size_x = 64; }},
    {"profiler-id", [](Packet& p) { p.reserved2 = 7; }},
    {"largest-sizes", [](Packet& p) { p.workgroup_size_x = 1024, p.group_segment_size = 65536; }},
    {"no-dimensions", [](Packet& p) { p.setup = 0; }},
    {"five-dimensions", [](Packet& p) { p.setup = 5; }},
    {"empty-workgroup", [](Packet& p) { p.workgroup_size_y = 0; }},
    {"empty-grid", [](Packet& p) { p.grid_size_z = 0; }},
    {"unused-grid-axis", [](Packet& p) { p.setup = 1, p.grid_size_y = 2; }},
    {"unused-workgroup-axis", [](Packet& p) { p.setup = 2, p.workgroup_size_z = 2; }},
    {"large-workgroup", [](Packet& p) { p.workgroup_size_x = 41, p.workgroup_size_y = 25; }},
    {"large-lds", [](Packet& p) { p.group_segment_size = 65537; }},
    {"large-scratch", [](Packet& p) { p.private_segment_size = mib; }},
    {"reserved0", [](Packet& p) { p.reserved0 = 1; }},
    {"null-kernel", [](Packet& p) { p.kernel_object = 0; }},
    {"misaligned-kernel", [](Packet& p) { p.kernel_object += 8; }},
    {"unloaded-kernel", [](Packet& p) { p.kernel_object = 4096; }},
    {"acquire-scope", [](Packet& p) { p.header |= 3 << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE; }},
    {"release-scope", [](Packet& p) { p.header |= 3 << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE; }},
    {"header-bits", [](Packet& p) { p.header |= 1 << 13; }},
    {"reserved-type", [](Packet& p) { p.header = 6; }},
    {"no-header", [](Packet& p) { p.header = p.setup = 0; }},
};

inline void submit(std::string_view change) {
  Queue queue;
  const Signal done;
  const Buffer flag(cpu(), kib);
  *flag.at() = 1;
  const bool is_greedy = change == "many-registers";
  Packet packet = queue.dispatch(is_greedy ? "use_128_registers" : "await_flag",
                                 std::array{flag.at(), flag.at(4)});
  packet.completion_signal = done;
  if (change == "condition") {
    queue.submit(hsa_amd_barrier_value_packet_t{
        .header = {HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_BARRIER_VALUE},
        .signal = done,
        .cond = 4});
  } else if (is_greedy) {
    packet.workgroup_size_x = packet.grid_size_x = 513;
  } else {
    changes.at(change)(packet);
  }
  queue.submit(packet);
  done.wait();
}

}  // namespace copysim::testing::bad_packets
