#pragma once

// Read as both OpenCL C and C++. Up to item_dimensions, each is the first of three, one for each
// dimension. The count is a power of two, so that a mask keeps an index in range.
enum ItemValue {
  item_local_id = 0,
  item_global_id = 3,
  item_group_id = 6,
  item_local_size = 9,
  item_global_size = 12,
  item_group_count = 15,
  item_global_offset = 18,
  item_dimensions = 21,
  item_value_count = 32,
};
