#pragma once

#include "operators/connectors/file/file.pb.h"
#include "operators/sink/sink.pb.h"
#include "runtime/storage/storage.h"

namespace weir {

/// A sink's file on its way into the staging folder. It takes text, or for Parquet a stream of batches. Calls block.
class StagedOutput {
 public:
  static std::unique_ptr<StagedOutput> For(const proto::Sink& sink, std::shared_ptr<Storage> storage, std::string path);

  virtual ~StagedOutput() = default;
  virtual void Append(std::string_view bytes) = 0;

  /// Makes what has come so far durable, and says in `file` how much that is.
  virtual void Keep(proto::StagedFile& file) = 0;

  /// Makes it the whole file, and durable.
  virtual void Finish(proto::StagedFile& file) = 0;
};

std::string PiecePath(const std::string& staged_path, std::uint32_t piece);

/// Writes a whole file of what was kept of an open one.
void WriteKeptPart(const proto::Sink& sink, Storage& storage, const proto::StagedFile& file, const std::string& from,
                   const std::string& to);

/// `usual`, unless the sink is on S3, which it reaches by its own settings.
std::shared_ptr<Storage> StorageOf(const proto::FileSink& settings, std::shared_ptr<Storage> usual);

}  // namespace weir
