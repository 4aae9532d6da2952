#pragma once

#include "preload/deep_binding.h"
#include "session/session.h"

namespace copysim::hsa {

/// In a simulated run, the lock on the stream of events is the turn.
class SessionLock final : public events::StreamLock {
 public:
  events::EventStream* lock() override {
    session::Session* session = session::Session::current();
    if (session == nullptr) return nullptr;
    if (preload::simulator_depth == 0) preload::deep_binding::rebind();
    preload::Turn::take(session->hooks());
    return session;
  }
  void unlock() override { preload::Turn::give_back(session::Session::current()->hooks()); }
};

}  // namespace copysim::hsa
