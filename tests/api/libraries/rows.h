#pragma once

#include <weir/weir.h>

#include <cstdint>
#include <string>

struct Event {
  std::string user;
  std::int64_t n = 0;
  weir::Timestamp ts;
  WEIR_FIELDS(user, n, ts)
};

struct Tally {
  std::string user;
  std::int64_t seen = 0;
  std::int64_t seen_by_this_build = 0;
  WEIR_FIELDS(user, seen, seen_by_this_build)
};
