#pragma once

#include "weir/detail/column_values.h"
#include "weir/detail/scope.h"

namespace weir {
inline namespace v1 {
namespace detail {
struct Access;
}

/// What process functions, sources and sinks have in common. Each task has its own object, in a process of its own,
/// and calls it from one thread. One is also constructed whenever the job is planned, and is then never opened.
class Function {
 public:
  Function() = default;
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;

  /// Comes before all other calls. It is the place for costly set-up, such as loading a model.
  virtual void open() {}

 protected:
  /// From 0. It is -1 in the coordinator, which lists a source's splits, and commits for a sink.
  int task() const { return task_; }
  int tasks() const { return tasks_; }

 private:
  friend detail::Access;

  int task_ = 0;
  int tasks_ = 1;
};

/// Takes the rows that a function gives. It lasts for the call that it is given to.
template <typename T>
class Emitter {
 public:
  explicit Emitter(detail::ColumnBuilder& rows) : rows_(rows) {}
  explicit Emitter(detail::Output& output) : rows_(output.rows), output_(&output) {}

  void emit(const T& row) {
    if (output_ != nullptr) output_->Stamp();
    detail::WriteRow(rows_, row);
  }

 private:
  detail::ColumnBuilder& rows_;
  detail::Output* output_ = nullptr;
};

}  // namespace v1
}  // namespace weir
