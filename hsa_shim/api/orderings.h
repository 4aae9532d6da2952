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

/// The calls that give a signal a new value, and those that change the one that it has.

#define COPYSIM_SIGNAL_REPLACEMENTS                                                \
  COPYSIM_STORE_ORDERS(hsa_signal_store), &Table::hsa_signal_silent_store_relaxed, \
      &Table::hsa_signal_silent_store_screlease, COPYSIM_UPDATE_ORDERS(hsa_signal_exchange)

#define COPYSIM_SIGNAL_UPDATES                                                       \
  COPYSIM_UPDATE_ORDERS(hsa_signal_add), COPYSIM_UPDATE_ORDERS(hsa_signal_subtract), \
      COPYSIM_UPDATE_ORDERS(hsa_signal_and), COPYSIM_UPDATE_ORDERS(hsa_signal_or),   \
      COPYSIM_UPDATE_ORDERS(hsa_signal_xor), COPYSIM_UPDATE_ORDERS(hsa_signal_cas)
