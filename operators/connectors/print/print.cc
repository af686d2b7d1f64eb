#include <unistd.h>

#include <climits>
#include <mutex>

#include "operators/formats/encoder.h"
#include "operators/registry.h"
#include "operators/sink/sink_operator.h"
#include "operators/sink/sink_plan.h"
#include "runtime/base/descriptor.h"

namespace weir {
namespace {

// Workers share one pipe or terminal, where only a write of at most PIPE_BUF bytes is never mixed with another.
void WriteLines(std::string_view text) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  while (!text.empty()) {
    const std::size_t last_end = text.rfind('\n', PIPE_BUF - 1);
    const std::size_t size = (last_end != std::string_view::npos ? last_end : text.find('\n')) + 1;
    try {
      WriteAll(STDOUT_FILENO, text.substr(0, size), "to standard output");
    } catch (const Error& error) {
      throw Error(Fault::kPermanent, error.what());  // A reader that has gone does not come back.
    }
    text.remove_prefix(size);
  }
}

class Print final : public SinkOperator {
 public:
  explicit Print(OperatorContext& context) : SinkOperator(context) {}

 private:
  std::size_t Write(const Batch& batch) override {
    std::string text;
    for (std::size_t row = 0; row < batch.rows; ++row) encoder_.Append(text, batch, row);
    Queue(std::move(text));
    return batch.rows;
  }

  void StartTable() override { Queue(fmt::format("--- {}\n", context().node().name())); }

  void Queue(std::string text) {
    const std::size_t bytes = text.size();
    context().task().writes.Push([text = std::move(text)] { WriteLines(text); }, nullptr, bytes);
  }

  const Encoder encoder_{Unpack<proto::Format>(sink().connector()), context().InputSchema(),
                         sink().mode() == proto::Sink::UPDATE};
};

NodeDraft PlanPrint(const NodeRequest& request) {
  request.node.AllowOnly(SinkKeys() + Words{"format", "delimiter", "escape_formulas"});
  proto::Sink sink = ReadSinkSettings(request, false);
  sink.set_connector(ReadOutputFormat(request, sink).SerializeAsString());
  return PlanSink(request, sink, "print to the terminal");
}

}  // namespace

NodeKind PrintSinkKind() { return {"print sink", NodeKind::Role::kSink, "print", PlanPrint, Make<Print>}; }

}  // namespace weir
