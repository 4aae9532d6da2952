#include "hsa_shim/runtime/host_copy.h"

#include <cstring>

namespace copysim::hsa {
namespace {

struct HostCopy {
  preload::Session& session;
  LinearCopy copy;
  Ordering ordering;
  model::Submission submission;

  void run() const {
    model::Platform& platform = session.platform();
    std::vector<traces::Cause> causes;
    for (const SharedSignal& dependency : ordering.dependencies) {
      wait_for_one(session, {dependency->layout}, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
      platform.recorder.add_signal_causes(dependency->value_address(), causes);
    }

    const Signal& signal = *ordering.completion;
    traces::Operation record = submission.begin(platform, traces::Work::copy, "cpu0");
    record.causes = std::move(causes);
    record.signal = platform.recorder.signal_id(signal.value_address());
    model::Observer& observer = *platform.observer;
    for (const SharedSignal& dependency : ordering.dependencies) {
      observer.saw_signal(record.unit, dependency->value_address());
    }
    observer.started(record, submission.token, model::Observer::Follows::nothing);
    if (ordering.timed) signal.layout->start_ts = platform.tick();
    session.hooks().spend_on({copy.destination, copy.source, copy.size}, record);
    std::memmove(pointer_to(copy.destination), pointer_to(copy.source), copy.size.count());
    if (ordering.timed) signal.layout->end_ts = platform.tick();

    if (observer.loses_completion(record, signal.value_address())) {
      observer.finished(record, std::nullopt);
      return;
    }
    signal.layout->value = signal.value() - 1;
    observer.finished(record, signal.value_address());
    platform.recorder.signal_updated(signal.value_address(), record.id, this);
    announce_signal_change(session);
  }
};

}  // namespace

void start_host_copy(preload::Session& session, const LinearCopy& copy, Ordering ordering) {
  session.scheduler().spend(session.platform().machine.host.submit);
  auto job = std::make_unique<HostCopy>(
      HostCopy{session, copy, std::move(ordering), model::Submission::now(session.platform())});
  const auto start = [](void* pointer) -> void* {
    const preload::Turn turn;
    const std::unique_ptr<HostCopy> owned(static_cast<HostCopy*>(pointer));
    owned->run();
    return nullptr;
  };
  pthread_t thread{};
  require(session.scheduler().create_thread(&thread, nullptr, start, job.get(),
                                            preload::Role::handler) == 0,
          HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  static_cast<void>(job.release());
  pthread_detach(thread);
}

}  // namespace copysim::hsa
