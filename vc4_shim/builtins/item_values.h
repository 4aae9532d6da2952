#pragma once

// Read as both OpenCL C and C++. Each but the last is the first of three, one for each dimension.
enum ItemValue {
  item_local_id = 0,
  item_local_size = 3,
  item_group_id = 6,
  item_group_count = 9,
  item_global_offset = 12,
  item_dimensions = 15,
  item_value_count = 16,
};
