#include "advisor/trial.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <system_error>

#include "advisor/stream_order.h"
#include "common/input_error.h"
#include "model/replay/player.h"

namespace copysim::advisor {
namespace {

class RevisedSteps final : public replay::StepSource {
 public:
  explicit RevisedSteps(Excerpt& excerpt) : m_excerpt(excerpt) {}

  Step step(replay::Index& /*index*/, EventId id) override { return m_excerpt[id]; }
  traces::Event event(replay::PackedPosition position) override {
    return m_excerpt.recording->event(position);
  }

 private:
  Excerpt& m_excerpt;
};

/// The runtime's handler thread has nothing to do for an operation that is gone.
void drop_idle_handlers(Excerpt& excerpt) {
  for (const EventId id : excerpt.handler_waits) {
    for (const traces::Cause& cause : std::get<traces::Wait>(excerpt[id].record).causes) {
      const Operation* operation = excerpt.operation(cause.event);
      if (operation != nullptr && excerpt.step_of(*operation).revision.is_dropped) {
        excerpt[id].revision.is_dropped = true;
      }
    }
  }
}

[[noreturn]] void replay_and_exit(Excerpt& excerpt, int result) {
  try {
    restore_stream_order(excerpt);
    drop_idle_handlers(excerpt);
    Recording& recording = *excerpt.recording;
    RevisedSteps steps(excerpt);
    // Like any platform, it is never destroyed.
    static auto* const player =
        new replay::Player({recording.index, steps, &recording.machine, recording.machine, nullptr,
                            [](const traces::Finding&) { return false; }, nullptr});
    const Time end = player->run();
    _exit(write(result, &end, sizeof end) == sizeof end ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "copysim: %s\n", error.what());
    _exit(1);
  }
}

}  // namespace

// SystemC builds one machine in a process, so each replay has a child of its own.
Time time_by_replay(Excerpt& excerpt) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a replay");
  if (child == 0) replay_and_exit(excerpt, ends[1]);
  close(ends[1]);
  Time end{};
  const bool has_ended = TEMP_FAILURE_RETRY(read(ends[0], &end, sizeof end)) == sizeof end;
  close(ends[0]);
  waitpid(child, nullptr, 0);
  if (!has_ended) throw InputError("a replay failed");
  return end;
}

}  // namespace copysim::advisor
