#pragma once

// The writer is in transfer/, since that folder must build with no other.
#include "../transfer/bench/csv.h"
