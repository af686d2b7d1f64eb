#pragma once

#include "coordinator/why/diagnosis.h"

namespace weir {

/// Input that has had nothing for so long is silent.
constexpr Micros kSilence = 3 * kSecond;

// Each adds what it finds in a job whose tasks run, and is defined in the file of its name.
void CheckRows(const JobFacts& facts, Diagnosis& diagnosis);
void CheckLoad(const JobFacts& facts, Diagnosis& diagnosis);
void CheckWatermarks(const JobFacts& facts, Diagnosis& diagnosis);
void CheckCheckpoints(const JobFacts& facts, Diagnosis& diagnosis);
void CheckState(const JobFacts& facts, Diagnosis& diagnosis);

}  // namespace weir
