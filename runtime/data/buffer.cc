#include "runtime/data/buffer.h"

#include <algorithm>
#include <new>

namespace weir {

void Buffer::Grow(std::size_t least_capacity) {
  const std::size_t capacity = std::max({least_capacity, capacity_ * 2, std::size_t{64}});
  void* grown = std::realloc(data_, capacity + kSlack);
  if (grown == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(grown);
  capacity_ = capacity;
}

}  // namespace weir
