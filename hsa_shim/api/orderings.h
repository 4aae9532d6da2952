#pragma once

/// HSA has a variant of each atomic operation for each memory order, old spellings included.
/// These list the members of Table for one operation.

#define COPYSIM_LOAD_ORDERS(name) \
  &Table::name##_relaxed, &Table::name##_acquire, &Table::name##_scacquire

#define COPYSIM_STORE_ORDERS(name) \
  &Table::name##_relaxed, &Table::name##_release, &Table::name##_screlease

#define COPYSIM_UPDATE_ORDERS(name)                                            \
  COPYSIM_LOAD_ORDERS(name), &Table::name##_release, &Table::name##_screlease, \
      &Table::name##_acq_rel, &Table::name##_scacq_screl
