#pragma once

#include <memory>
#include <string>

#include "weir/connectors.h"
#include "weir/detail/runner.h"
#include "weir/detail/stored.h"
#include "weir/process.h"

namespace weir {
inline namespace v1 {
namespace detail {

template <typename T, typename Position>
class SourceRunner final : public Runner {
 public:
  using Row = T;

  explicit SourceRunner(std::unique_ptr<Source<T, Position>> source) : source_(std::move(source)) {}

  Description Describe(const Slots& /*given*/) override {
    return {.kind = "source", .outputs = {{"", RowTypeOf<T>()}}, .flags = source_->endless() ? +kNeverEnds : 0};
  }

  void Begin(const Start& start) override { Access::Open(*source_, start.task, start.tasks); }

  bool Answer(std::string_view call, FrameReader& request, FrameWriter& answer) override {
    if (call == "splits") {
      const std::vector<std::string> splits = source_->splits();
      answer.Int(static_cast<std::int64_t>(splits.size()));
      for (const std::string& split : splits) answer.Text(split);
      return true;
    }
    if (call != "read") return false;
    const std::string split(request.Text());
    Position position{};
    stored_.Read(request.Text(), position);
    Emitter<T> out(rows_);
    const Read outcome = source_->read(split, position, out);
    rows_.MoveRowsTo(answer);
    Buffer after;
    stored_.Write(after, position);
    answer.Text(after.View());
    answer.Int(outcome == Read::kEnded ? 1 : 0);
    return true;
  }

 private:
  std::unique_ptr<Source<T, Position>> source_;
  LoneValue<Position> stored_{"source's position"};
  ColumnBuilder rows_{RowTypeOf<T>()};
};

/// `Base` is a Sink<T> or a TwoPhaseSink<T>.
template <typename T, typename Base>
class SinkRunner final : public Runner {
  static constexpr bool kCommits = std::is_same_v<Base, TwoPhaseSink<T>>;

 public:
  using Row = T;

  explicit SinkRunner(std::unique_ptr<Base> sink) : sink_(std::move(sink)) {}

  Description Describe(const Slots& /*given*/) override {
    return {.kind = "sink", .types = {RowTypeOf<T>()}, .flags = kCommits ? +kCommitsInTwoPhases : 0};
  }

  void Begin(const Start& start) override { Access::Open(*sink_, start.task, start.tasks); }

  bool Answer(std::string_view call, FrameReader& request, FrameWriter& answer) override {
    if (call == "write") {
      Write(request);
    } else if (call == "prepare") {
      answer.Text(Prepare(std::string(request.Text())));
    } else if (call == "commit") {
      if constexpr (kCommits) sink_->commit(std::string(request.Text()));
    } else if (call == "abort") {
      if constexpr (kCommits) sink_->abort();
    } else {
      return false;
    }
    return true;
  }

 private:
  void Write(FrameReader& request) {
    const std::string transaction(request.Text());
    rows_.BindRows(request);
    const auto changes = request.Array<Change>();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      ReadRow(rows_, i, row_);
      const Change change = changes.empty() ? Change::kInsert : changes[i];
      if constexpr (kCommits) {
        sink_->write(transaction, row_, change);
      } else {
        sink_->write(row_, change);
      }
    }
  }

  std::string Prepare([[maybe_unused]] const std::string& transaction) {
    if constexpr (kCommits) {
      return sink_->prepare(transaction);
    } else {
      sink_->flush();
      return "";
    }
  }

  std::unique_ptr<Base> sink_;
  ColumnView rows_{RowTypeOf<T>(), "the column"};
  T row_{};
};

template <typename T, typename Position>
SourceRunner<T, Position> SourceRunnerOfBase(const Source<T, Position>*);
template <typename T>
SinkRunner<T, Sink<T>> SinkRunnerOfBase(const Sink<T>*);
template <typename T>
SinkRunner<T, TwoPhaseSink<T>> SinkRunnerOfBase(const TwoPhaseSink<T>*);

template <typename F>
using SourceRunnerOf = decltype(SourceRunnerOfBase(std::declval<F*>()));
template <typename F>
using SinkRunnerOf = decltype(SinkRunnerOfBase(std::declval<F*>()));

template <typename F>
concept SourceClass = requires { typename SourceRunnerOf<F>; };
template <typename F>
concept SinkClass = requires { typename SinkRunnerOf<F>; };

}  // namespace detail
}  // namespace v1
}  // namespace weir
