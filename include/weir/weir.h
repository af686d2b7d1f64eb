#pragma once

// Weir's C++ API. A shared library that includes this header can be named by a job, or be one. See docs/cpp.md.

#include "weir/batch.h"
#include "weir/connectors.h"
#include "weir/decimal.h"
#include "weir/detail/endpoint.h"
#include "weir/job.h"
#include "weir/library.h"
#include "weir/params.h"
#include "weir/process.h"
#include "weir/state.h"
#include "weir/stream.h"
#include "weir/types.h"
#include "weir/window.h"
#include "weir/windowed_stream.h"

/// Starts a block that adds functions to a weir::Library of this name. Each file of a library may have one.
#define WEIR_LIBRARY(name) WEIR_DETAIL_BLOCK(Library, name)

/// Starts the block that builds the library's weir::Job, of this name. It runs again in every process that needs one of
/// the job's functions, so it must build the same job from the same variables, and do nothing else.
#define WEIR_JOB(name) WEIR_DETAIL_BLOCK(Job, name)

#define WEIR_DETAIL_BLOCK(Kind, name)                                                               \
  static void WeirDefine##Kind(::weir::Kind&);                                                      \
  [[maybe_unused]] static const bool kWeirDefined##Kind = ::weir::detail::Define(WeirDefine##Kind); \
  static void WeirDefine##Kind([[maybe_unused]] ::weir::Kind& name)  // NOLINT(bugprone-macro-parentheses)

extern "C" {

[[gnu::used, gnu::visibility("default")]] inline int weir_api_version() { return 1; }

[[gnu::used, gnu::visibility("default")]] inline const char* weir_call(const char* request, std::size_t size,
                                                                       std::size_t* answer_size) {
  const std::string_view answer = weir::detail::OwnEndpoint().Call({request, size});
  *answer_size = answer.size();
  return answer.data();
}
}
