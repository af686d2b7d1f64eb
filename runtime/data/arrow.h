#pragma once

#include "runtime/data/arrow_abi.h"
#include "runtime/data/batch.h"

namespace weir {

/// Releases an ArrowSchema or an ArrowArray, unless its consumer has taken it over.
template <typename Structure>
struct HeldArrow : Structure {
  HeldArrow() : Structure{} {}
  HeldArrow(const HeldArrow&) = delete;
  HeldArrow& operator=(const HeldArrow&) = delete;
  ~HeldArrow() {
    if (this->release != nullptr) this->release(this);
  }
};

/// As a struct of the columns. The array shares their values.
void ExportSchema(const Schema& schema, ArrowSchema& into);
void ExportBatch(const Batch& batch, ArrowArray& into);

/// Copies an array of one of the types that Weir exports. It throws a permanent error for any other.
Column ImportColumn(const ArrowSchema& schema, const ArrowArray& array);
Type ImportType(const ArrowSchema& schema);

}  // namespace weir
