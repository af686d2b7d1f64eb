#include "operators/user/process_call.h"

#include <algorithm>

namespace weir {
namespace {

class AnswerReader {
 public:
  AnswerReader(const ProcessCall& call, WireReader& in) : call_(call), in_(in) {
    std::array<std::uint32_t, 2> next{};
    for (const std::uint8_t input : call.turns) rows_of_steps_.push_back(next[input]++);
  }

  KeyedMemory::Update ReadUpdate() {
    const std::size_t keys = call_.keys.rows;
    KeyedMemory::Update update{in_.Values(TypeKind::kBytes, keys, "its state"), in_.Array<Micros>(),
                               in_.Array<Micros>()};
    WireReader::Require(update.event_wakes.size() == keys && update.wall_wakes.size() == keys);
    for (std::size_t i = 0; i < keys; ++i) {
      if (update.states.GetString(i).size() > kMaxUserStateBytes)
        throw Error(Fault::kPermanent, "the state of one key is over the limit of 64 MiB");
      // One that is due already would be called again at once, and for ever.
      Micros& event = update.event_wakes[i];
      event = call_.clocks.event == kEndOfTime || event == KeyedMemory::kNever
                  ? KeyedMemory::kNever
                  : std::clamp(event, call_.clocks.event + 1, kEndOfTime);
      update.wall_wakes[i] = std::max(update.wall_wakes[i], call_.clocks.wall + 1);
    }
    return update;
  }

  Batch ReadOutput(const Schema& schema) {
    Batch batch = in_.Table(schema);
    const std::vector<Micros> times = in_.Array<Micros>();
    const std::vector<std::int32_t> origins = in_.Array<std::int32_t>();
    if (!call_.timed) return batch;
    WireReader::Require(times.size() == batch.rows && origins.size() == batch.rows);
    Column own_times(TypeKind::kTimestamp);
    Column watermarks(TypeKind::kTimestamp);
    auto* time = own_times.Extend<Micros>(batch.rows);
    auto* watermark = watermarks.Extend<Micros>(batch.rows);
    bool any_behind = false;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      const bool of_timer = origins[row] < 0;
      time[row] =
          std::clamp(of_timer ? std::max(times[row], call_.passed_on) : times[row], kMinTimestamp, kMaxTimestamp);
      watermark[row] = of_timer ? kBeginningOfTime : WatermarkOf(origins[row]);
      any_behind = any_behind || time[row] < watermark[row];
    }
    batch.times = Share(std::move(own_times));
    if (any_behind) batch.watermarks = Share(std::move(watermarks));
    return batch;
  }

  std::array<Selection, 2> ReadLate() {
    std::array<Selection, 2> late;
    std::int32_t last = -1;
    for (const std::int32_t step : in_.Array<std::int32_t>()) {
      WireReader::Require(std::exchange(last, step) < step && std::cmp_less(step, call_.turns.size()));
      late[call_.turns[step]].push_back(rows_of_steps_[step]);
    }
    return late;
  }

 private:
  Micros WatermarkOf(std::size_t step) const {
    WireReader::Require(step < call_.turns.size());
    return call_.inputs[call_.turns[step]].rows.WatermarkAt(rows_of_steps_[step]);
  }

  const ProcessCall& call_;
  WireReader& in_;
  Selection rows_of_steps_;
};

}  // namespace

ProcessCall::Answer ProcessCall::Make(Host& host, const std::vector<Schema>& outputs) const {
  WireWriter request("process");
  request.Int(clocks.event).Int(clocks.wall).Table(keys).Values(states);
  for (const Input& input : inputs)
    request.Table(input.rows).Array(input.rows.times).Array(input.rows.watermarks).Array(input.keys);
  request.Array(inputs[0].rows.rows > 0 && inputs[1].rows.rows > 0 ? turns : std::vector<std::uint8_t>());
  return host.Call(request, [&](WireReader& in) {
    AnswerReader reader(*this, in);
    Answer answer{reader.ReadUpdate()};
    for (const Schema& schema : outputs) answer.outputs.push_back(reader.ReadOutput(schema));
    answer.late = reader.ReadLate();
    return answer;
  });
}

}  // namespace weir
