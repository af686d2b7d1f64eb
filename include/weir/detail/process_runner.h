#pragma once

#include <memory>

#include "weir/batch.h"
#include "weir/detail/process_loop.h"
#include "weir/process.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// Stands for an input that a function does not have.
struct Absent {};

// These find the arguments of a class's bases.
template <typename In, typename Out>
std::pair<In, Out> RowsOfBase(const Process<In, Out>*);
template <typename In, typename Out>
std::pair<In, Out> RowsOfBase(const BatchProcess<In, Out>*);
template <typename Key, typename In, typename Out>
Key KeyOfBase(const KeyedProcess<Key, In, Out>*);
NoKey KeyOfBase(const void*);
template <typename T>
T ConnectedOfBase(const Connected<T>*);
Absent ConnectedOfBase(const void*);
template <typename T>
T BroadcastOfBase(const Broadcast<T>*);
Absent BroadcastOfBase(const void*);

template <typename F>
struct ProcessTypes {
  static_assert(std::is_convertible_v<F*, AnyProcess*>,
                "a process function derives publicly from weir::Process, weir::KeyedProcess or weir::BatchProcess");
  static constexpr F* kNull = nullptr;
  using In = typename decltype(RowsOfBase(kNull))::first_type;
  using Out = typename decltype(RowsOfBase(kNull))::second_type;
  using Key = decltype(KeyOfBase(kNull));
  using ConnectedRow = decltype(ConnectedOfBase(kNull));
  using BroadcastRow = decltype(BroadcastOfBase(kNull));
};

/// Gives an F its rows and keys as their C++ types.
template <typename F>
class ProcessRunner final : public ProcessLoop {
  using Types = ProcessTypes<F>;
  using In = typename Types::In;
  using Out = typename Types::Out;
  using Key = typename Types::Key;
  using ConnectedRow = typename Types::ConnectedRow;
  using BroadcastRow = typename Types::BroadcastRow;
  static constexpr bool kKeyed = std::is_base_of_v<AnyKeyedProcess, F>;
  static constexpr bool kBatched = std::is_base_of_v<BatchProcess<In, Out>, F>;
  static constexpr bool kConnected = !std::is_same_v<ConnectedRow, Absent>;
  static constexpr bool kBroadcast = !std::is_same_v<BroadcastRow, Absent>;
  static_assert(std::is_default_constructible_v<In>, "a row needs a default constructor");
  static_assert(!kBatched || !kConnected, "a weir::BatchProcess cannot have a connected input");

 public:
  explicit ProcessRunner(std::unique_ptr<F> function)
      : ProcessLoop(*function, AsKeyed(*function), TypesOfSlots()), owned_(std::move(function)) {}

 private:
  static AnyKeyedProcess* AsKeyed([[maybe_unused]] F& function) {
    if constexpr (kKeyed) return &function;
    return nullptr;
  }

  static SlotTypes TypesOfSlots() {
    SlotTypes types{RowTypeOf<In>()};
    if constexpr (kConnected) types[kConnectedSlot] = RowTypeOf<ConnectedRow>();
    if constexpr (kBroadcast) types[kBroadcastSlot] = RowTypeOf<BroadcastRow>();
    if constexpr (kKeyed) types[kKeySlot] = RowTypeOf<Key>();
    return types;
  }

  // The calls go through the bases, where the methods are public whatever they are in F.
  void Deliver(Slot slot, [[maybe_unused]] const ColumnView& rows, [[maybe_unused]] std::size_t row) override {
    if (slot == kInputSlot) {
      if constexpr (!kBatched) {
        ReadRow(rows, row, input_);
        static_cast<Process<In, Out>&>(*owned_).on_row(input_);
      }
    } else if (slot == kKeySlot) {
      if constexpr (kKeyed) ReadRow(rows, row, Access::KeyOf<KeyedProcess<Key, In, Out>>(*owned_));
    } else if (slot == kConnectedSlot) {
      if constexpr (kConnected) {
        ReadRow(rows, row, connected_);
        static_cast<Connected<ConnectedRow>&>(*owned_).on_connected(connected_);
      }
    } else if constexpr (kBroadcast) {
      ReadRow(rows, row, broadcast_);
      static_cast<Broadcast<BroadcastRow>&>(*owned_).on_broadcast(broadcast_);
    }
  }

  bool DeliverBatch([[maybe_unused]] const ColumnView& rows,
                    [[maybe_unused]] std::span<const Timestamp> times) override {
    if constexpr (kBatched) Access::RunBatch<BatchProcess<In, Out>>(*owned_, Batch<In>(rows, times));
    return kBatched;
  }

  std::unique_ptr<F> owned_;
  In input_{};
  ConnectedRow connected_{};
  BroadcastRow broadcast_{};
};

template <typename F, typename... Arguments>
RunnerFactory ProcessFactory(Arguments... arguments) {
  return FactoryOf<ProcessRunner<F>, F>(std::move(arguments)...);
}

}  // namespace detail
}  // namespace v1
}  // namespace weir
