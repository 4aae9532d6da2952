#pragma once

#include "cli/sweep/jobs.h"

namespace copysim::sweep {

/// Submits the batch as a job array of so many tasks, and waits for it. Each task leaves a journal
/// in the batch's folder. Throws InputError if Slurm refuses, and Interrupted.
void run_on_slurm(const Batch& batch, std::size_t tasks, std::span<const std::string> options);

/// What one task of that array does, given the file that describes the batch.
void run_slurm_task(const std::filesystem::path& description);

/// Takes in and removes the journals that tasks have left.
void collect_task_journals(const std::filesystem::path& folder, const Receiver& receive);

}  // namespace copysim::sweep
