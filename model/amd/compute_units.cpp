#include "model/amd/compute_units.h"

#include <fmt/core.h>

#include "model/device_error.h"

namespace copysim::model {

void ComputeUnits::launch(Order order) {
  after(Time::zero(), [this, kernel = std::make_shared<Running>(Running{std::move(order)})] {
    run_slice(kernel);
  });
}

std::shared_ptr<gfx9::Program> ComputeUnits::program_at(Address descriptor) {
  const traces::AllocationId code =
      m_context.memory.view(m_node, descriptor, 1_B, Access::read).allocation->id;
  auto& [decoded_from, program] = m_programs[descriptor];
  if (decoded_from != code) {
    program = std::make_shared<gfx9::Program>(m_context, m_node, descriptor);
    decoded_from = code;
  }
  return program;
}

void ComputeUnits::run_slice(const std::shared_ptr<Running>& kernel) {
  if (!kernel->order.is_wanted()) return;
  const gfx9::Launch& launch = kernel->order.launch;
  try {
    if (!kernel->grid) {
      kernel->grid = std::make_unique<gfx9::Grid>(m_context, m_node,
                                                  program_at(launch.packet.descriptor), launch);
    }
    if (kernel->grid->finished()) {
      finish(*kernel);
      return;
    }
    Load load = kernel->grid->run_slice();
    m_context.watch.recheck();
    carry(std::move(load), Time::zero(), [this, kernel] { run_slice(kernel); });
  } catch (const DeviceError& error) {
    m_context.observer->failed(kernel->order.record->id);
    const std::string_view name = m_context.recorder.kernel_name(launch.packet.descriptor);
    throw error.within(name.empty() ? "an unnamed kernel" : fmt::format("kernel {}", name));
  }
}

void ComputeUnits::finish(const Running& kernel) {
  kernel.grid->describe(*kernel.order.record);
  kernel.order.done();
}

}  // namespace copysim::model
