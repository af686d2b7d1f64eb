#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "operators/connectors/kafka/kafka_client.h"
#include "operators/connectors/kafka/kafka_parts.h"
#include "runtime/base/log.h"
#include "runtime/base/retry.h"
#include "runtime/base/text.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

using proto::LogPlace;
using Offsets = std::vector<std::int64_t>;
using Splits = std::vector<proto::KafkaSplit>;

constexpr std::size_t kMaxPartitions = 100'000;

std::string IdOf(const std::string& topic, int partition) { return fmt::format("{}/{}", topic, partition); }

KafkaPartitions ListOf(const Splits& splits, std::int64_t offset) {
  KafkaPartitions list = NewPartitionList();
  for (const proto::KafkaSplit& split : splits)
    rd_kafka_topic_partition_list_add(list.get(), split.topic().c_str(), split.partition())->offset = offset;
  return list;
}

class KafkaLister final : public SplitLister {
 public:
  explicit KafkaLister(proto::KafkaSource settings) : settings_(std::move(settings)) {}

  bool FindsMore() const override { return settings_.discover_micros() > 0; }
  bool Repeatable() const override { return false; }
  bool FollowsCheckpoints() const override { return settings_.commits_offsets(); }

  void Resume(const std::vector<proto::Split>& stored) override {
    has_started_ = true;
    for (const proto::Split& split : stored) known_.insert(split.id());
  }

  // Offsets are settled here, once, so that every attempt starts from the same.
  std::vector<proto::Split> List() override {
    if (std::chrono::steady_clock::now() < next_look_) return found_;
    const Splits added = Retrying([&] { return FindNew(); });
    for (const proto::KafkaSplit& description : added) {
      proto::Split& split = found_.emplace_back();
      split.set_id(IdOf(description.topic(), description.partition()));
      split.set_name(split.id());
      split.set_description(description.SerializeAsString());
      known_.insert(split.id());
    }
    has_started_ = true;
    next_look_ = std::chrono::steady_clock::now() + Duration(settings_.discover_micros());
    return found_;
  }

  // Only for others to see: checkpoints hold the offsets that count.
  void Completed(const std::vector<proto::Split>& stored) override {
    const KafkaPartitions offsets = NewPartitionList();
    for (const proto::Split& split : stored) {
      const auto description = Unpack<proto::KafkaSplit>(split.description());
      rd_kafka_topic_partition_list_add(offsets.get(), description.topic().c_str(), description.partition())->offset =
          NextOffsetOf(split);
    }
    try {
      if (offsets->cnt > 0) Report(*offsets, std::ranges::all_of(stored, &proto::Split::ended));
    } catch (const Error&) {
      if (!std::exchange(has_warned_, true)) LogWarning("{}", Error::From(std::current_exception()).what());
    }
  }

 private:
  KafkaClient& client() {
    if (!client_) {
      KafkaClient::Properties fixed{{"enable.auto.commit", "false"}};
      if (!settings_.group().empty()) fixed["group.id"] = settings_.group();
      client_.emplace(settings_.cluster(), RD_KAFKA_CONSUMER, KafkaClient::Properties(), fixed);
    }
    return *client_;
  }

  // One is under way at a time, and only the last is waited for.
  void Report(const rd_kafka_topic_partition_list_t& offsets, bool is_last) {
    KafkaClient& kafka = client();
    kafka.Poll();
    if (!reports_) reports_.reset(rd_kafka_queue_new(kafka.get()));
    const auto await = [&](int millis) {
      const Owned<rd_kafka_event_t, rd_kafka_event_destroy> answer(rd_kafka_queue_poll(reports_.get(), millis));
      is_reporting_ = !answer;
      if (answer) kafka.Check(rd_kafka_event_error(answer.get()), "commit offsets for the group " + settings_.group());
    };
    if (is_reporting_) await(is_last ? kKafkaTimeoutMillis : 0);
    if (is_reporting_) return;
    kafka.Check(rd_kafka_commit_queue(kafka.get(), &offsets, reports_.get(), nullptr, nullptr), "commit offsets");
    await(is_last ? kKafkaTimeoutMillis : kReportMillis);
  }

  Splits FindNew() {
    const RE2 pattern(settings_.topic_pattern());
    Splits added;
    for (const auto& [topic, count] : client().Partitions({settings_.topics().begin(), settings_.topics().end()})) {
      if (settings_.topics().empty() && (topic.starts_with("__") || !RE2::FullMatch(topic, pattern))) continue;
      for (int partition = 0; partition < count; ++partition) {
        if (known_.contains(IdOf(topic, partition))) continue;
        added.emplace_back().set_topic(topic);
        added.back().set_partition(partition);
      }
    }
    if (known_.size() + added.size() > kMaxPartitions)
      Throw(Fault::kPermanent, "a source reads at most {} partitions", WithCommas(kMaxPartitions));
    if (added.empty() && !FindsMore())
      Throw(Fault::kPermanent, "no topic matches {}", Quote(settings_.topic_pattern()));
    if (!added.empty()) SettleOffsets(added);
    return added;
  }

  // A partition that appears later is read whole.
  void SettleOffsets(Splits& splits) {
    const Offsets starts =
        has_started_ ? OffsetsAt(splits, RD_KAFKA_OFFSET_BEGINNING) : Resolve(splits, settings_.start(), false);
    const bool stops = settings_.stop().kind() != LogPlace::NONE;
    const Offsets ends = stops ? Resolve(splits, settings_.stop(), true) : Offsets();
    for (std::size_t i = 0; i < splits.size(); ++i) {
      splits[i].set_partitions(known_.size() + splits.size());
      splits[i].set_start(starts[i]);
      if (stops) splits[i].set_stop(ends[i]);
    }
  }

  Offsets Resolve(const Splits& splits, const LogPlace& place, bool is_stop) {
    const bool else_latest =
        place.kind() == LogPlace::LATEST || place.kind() == LogPlace::TIME ||
        (place.kind() == LogPlace::COMMITTED ? !is_stop && settings_.falls_back_to_latest() : is_stop);
    Offsets offsets = OffsetsAt(splits, else_latest ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING);
    Offsets found(splits.size(), -1);
    if (place.kind() == LogPlace::TIME)
      found = OffsetsAt(splits, (place.time_micros() + kMillisecond - 1) / kMillisecond);
    if (place.kind() == LogPlace::COMMITTED) found = Committed(splits);
    for (const LogPlace::Offset& given : place.offsets()) {
      if (std::cmp_greater_equal(given.partition(), splits.size()))
        Throw(Fault::kPermanent, "the topic {} has no partition {}", splits[0].topic(), given.partition());
      found[given.partition()] = given.offset();
    }
    for (std::size_t i = 0; i < splits.size(); ++i) offsets[i] = found[i] >= 0 ? found[i] : offsets[i];
    return offsets;
  }

  // The first offsets at or after a time; negative where there is none.
  Offsets OffsetsAt(const Splits& splits, std::int64_t millis) {
    const KafkaPartitions list = ListOf(splits, millis);
    client().Check(rd_kafka_offsets_for_times(client().get(), list.get(), kKafkaTimeoutMillis), "find the offsets");
    return OffsetsIn(*list);
  }

  Offsets Committed(const Splits& splits) {
    const KafkaPartitions list = ListOf(splits, RD_KAFKA_OFFSET_INVALID);
    client().Check(rd_kafka_committed(client().get(), list.get(), kKafkaTimeoutMillis), "find the group's offsets");
    return OffsetsIn(*list);
  }

  Offsets OffsetsIn(const rd_kafka_topic_partition_list_t& list) {
    Offsets offsets;
    for (const rd_kafka_topic_partition_t& entry : std::span(list.elems, list.cnt)) {
      client().Check(entry.err, "find an offset in " + IdOf(entry.topic, entry.partition));
      offsets.push_back(entry.offset);
    }
    return offsets;
  }

  static constexpr int kReportMillis = 50;

  const proto::KafkaSource settings_;
  std::optional<KafkaClient> client_;
  KafkaQueue reports_;
  bool is_reporting_ = false;
  bool has_warned_ = false;
  bool has_started_ = false;
  std::set<std::string> known_;
  std::vector<proto::Split> found_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace

std::unique_ptr<SplitLister> MakeKafkaLister(proto::KafkaSource settings) {
  return std::make_unique<KafkaLister>(std::move(settings));
}

std::int64_t NextOffsetOf(const proto::Split& split) {
  return split.position().empty() ? Unpack<proto::KafkaSplit>(split.description()).start()
                                  : std::stoll(split.position());
}

}  // namespace weir
