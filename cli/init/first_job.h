#pragma once

#include "cli/init/sample.h"

namespace weir {

/// The YAML of a job that reads the sampled file at `data_path`, and counts its rows in windows if they have times.
std::string FirstJobText(const Sample& sample, const std::string& data_path);

/// The settings of that job's source, for the first file that `path` matches.
Setting DescribeFile(const std::string& path);

}  // namespace weir
