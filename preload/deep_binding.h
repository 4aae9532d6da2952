#pragma once

/// A library that is opened with RTLD_DEEPBIND finds libc's functions before copysim's hooks.
/// This points it at the hooks afterwards, and leaves its other symbols as they were bound.
namespace copysim::preload::deep_binding {

/// The calling thread is about to open a library in that way.
void expect();

/// Acts on what the calling thread has opened since then, if anything.
void rebind();

}  // namespace copysim::preload::deep_binding
