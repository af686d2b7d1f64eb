#include "operators/connectors/file/sink_folder.h"

#include "runtime/base/error.h"
#include "runtime/base/hash.h"
#include "runtime/base/percent_encoding.h"
#include "runtime/base/text.h"

namespace weir {

SinkFolder::SinkFolder(const proto::FileSink& settings, const std::string& job)
    : path_(settings.path()), job_tag_(fmt::format("-{:08x}", Hash(job) >> 32)) {
  const proto::Format::Kind format = settings.format().kind();
  extension_ = format == proto::Format::JSON ? ".jsonl" : format == proto::Format::CSV ? ".csv" : ".txt";
  if (settings.compression() != proto::FileSink::NONE)
    extension_ += settings.compression() == proto::FileSink::GZIP ? ".gz" : ".zst";
  if (format == proto::Format::PARQUET) extension_ = ".parquet";
}

std::string SinkFolder::PartName(const std::string& run, std::uint64_t epoch, std::uint32_t task,
                                 std::uint64_t number) const {
  return fmt::format("part-{:07}{}{}-{:03}-{:09}{}", epoch, job_tag_, run.substr(0, 8), task, number, extension_);
}

std::string PartitionFolder(const std::string& name, std::string_view value) {
  const auto is_plain = [](char c) {
    return c == '-' || c == '_' || c == '.' || static_cast<unsigned char>(c) >= 0x80;
  };
  return name + "=" + PercentEncode(value, is_plain);
}

}  // namespace weir
