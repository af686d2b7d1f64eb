#include "operators/formats/json_index.h"

#include <simdjson.h>

#include <memory>

namespace weir {

std::span<const std::uint32_t> IndexJson(std::string_view text) {
  // The index takes four times the text, and a longer block is one long line anyway.
  constexpr std::size_t kMaxBytes = 1 << 20;
  thread_local std::unique_ptr<simdjson::internal::dom_parser_implementation> indexer;
  if (text.size() > kMaxBytes) return {};
  if (!indexer && simdjson::get_active_implementation()->create_dom_parser_implementation(kMaxBytes, 1, indexer) !=
                      simdjson::SUCCESS)
    throw std::bad_alloc();
  if (indexer->stage1(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(),
                      simdjson::stage1_mode::regular) != simdjson::SUCCESS)
    return {};
  return {indexer->structural_indexes.get(), indexer->n_structural_indexes};
}

}  // namespace weir
