#include <algorithm>

#include "operators/registry.h"
#include "operators/user/keyed_memory.h"
#include "operators/user/process.h"
#include "operators/user/user_settings.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::array<std::string_view, 4> kSlotKeys{"from", "connect", "broadcast", "key"};

class ProcessPlanner {
 public:
  explicit ProcessPlanner(const NodeRequest& request) : request_(request), given_(request.node.Get("process")) {}

  NodeDraft Plan() {
    given_.AllowOnly(FunctionKeys() + Words{"key", "ordered", "connect", "broadcast", "time"});
    *settings_.mutable_function() = ReadFunction(given_, request_.node.key, request_.job);
    settings_.set_ordered(given_.BoolOr("ordered", false));
    ReadInputs();
    description_ = DescribeFunction(given_, settings_.function(), offered_, "process");
    CheckSlots();
    CheckTime();
    FitInputs();
    AddOutputs();
    DescribeState();
    draft_.placement = IsKeyed() ? NodeDraft::Placement::kByKey : NodeDraft::Placement::kOwnTask;
    draft_.settings = settings_.SerializeAsString();
    return std::move(draft_);
  }

 private:
  struct Input {
    SlotIndex slot;
    const Setting* place;
    Stream stream;
    Selection key;
  };

  bool IsKeyed() const { return offered_[kKeySlot].has_value(); }

  void ReadInputs() {
    inputs_.push_back({kMainSlot, &given_, request_.input});
    if (const Setting* key = given_.Find("key")) {
      inputs_[0].key = ColumnsNamed(*key, request_.input.schema);
      offered_[kKeySlot] = FieldsAt(request_.input.schema, inputs_[0].key);
    }
    if (const Setting* connect = given_.Find("connect")) ReadConnected(*connect);
    if (const Setting* broadcast = given_.Find("broadcast"))
      inputs_.push_back({kBroadcastSlot, broadcast, request_.connect(*broadcast)});
    for (const Input& input : inputs_) {
      RefuseRevisions(*input.place, input.stream, "process");
      offered_[input.slot] = input.stream.schema;
    }
  }

  void ReadConnected(const Setting& connect) {
    connect.AllowOnly({"from", "key"});
    Input& input = inputs_.emplace_back(Input{kConnectedSlot, &connect, request_.connect(connect.Get("from"))});
    if (!IsKeyed()) return connect.Forbid("key", "the main input has no key; give both one, or neither");
    const Setting& key = connect.Find("key") != nullptr ? connect.Get("key") : given_.Get("key");
    input.key = ColumnsNamed(key, input.stream.schema);
    const Schema own = FieldsAt(input.stream.schema, input.key);
    if (!std::ranges::equal(own, *offered_[kKeySlot], {}, &Field::type, &Field::type)) {
      key.Fail(fmt::format("both keys need the same types, but one is ({}) and the other ({})",
                           ToString(*offered_[kKeySlot]), ToString(own)));
    }
  }

  // A key alone does no harm: the function then gets each key's rows in one task.
  void CheckSlots() const {
    for (const SlotIndex slot : {kConnectedSlot, kBroadcastSlot, kKeySlot}) {
      if (description_.slots[slot] && !offered_[slot])
        given_.FailAtKey(fmt::format("the function {} needs \"{}\"", settings_.function().name(), kSlotKeys[slot]));
      if (!description_.slots[slot] && slot != kKeySlot)
        given_.Forbid(kSlotKeys[slot], fmt::format("the function {} takes no such input", settings_.function().name()));
    }
    if (settings_.ordered() && !description_.slots[kKeySlot])
      given_.Get("ordered").FailAtKey("only a function that has a key takes its rows in order");
  }

  void CheckTime() {
    settings_.set_timed(true);
    for (const Input& input : inputs_) {
      if (input.slot == kBroadcastSlot && !settings_.ordered()) continue;
      if (settings_.ordered()) RequireTime(*input.place, input.stream, "leave out \"ordered\"");
      if (description_.needs_time || given_.Find("time") != nullptr)
        RequireTime(*input.place, input.stream, "use a function that needs none");
      settings_.set_timed(settings_.timed() && input.stream.timed);
    }
  }

  void FitInputs() {
    for (std::size_t slot = 0; slot < offered_.size(); ++slot) settings_.add_slots();
    if (description_.slots[kKeySlot])
      *settings_.mutable_slots(kKeySlot) =
          FitKey(given_.Get("key"), *offered_[kKeySlot], *description_.slots[kKeySlot]);
    for (const Input& input : inputs_) {
      const bool is_broadcast = input.slot == kBroadcastSlot;
      NodeDraft::Side side{.key = input.key,
                           .reads = input.key,
                           .broadcast = is_broadcast,
                           .holds_no_watermark = is_broadcast && !settings_.ordered()};
      *settings_.mutable_slots(input.slot) =
          FitColumns(*input.place, input.stream.schema, description_.slots[input.slot].value_or(Schema()), side.reads);
      // Which columns a `late` output needs is worked out only for a node whose inputs are alike.
      if (inputs_.size() > 1) side.reads = RowRange(0, input.stream.schema.size());
      for (std::size_t count = input.slot == kMainSlot ? request_.node.Get("from").Items().size() : 1; count > 0;
           --count) {
        draft_.sides.push_back(side);
        settings_.add_input_slots(input.slot);
      }
    }
  }

  void AddOutputs() {
    Stream made{.timed = settings_.timed(), .one_order = request_.input.one_order && inputs_.size() == 1 && !IsKeyed()};
    for (const Input& input : inputs_) {
      made.bounded = made.bounded && input.stream.bounded;
      made.lateness_settled = made.lateness_settled && input.stream.lateness_settled;
    }
    Words taken{"errors"};
    taken.insert(taken.end(), kLateOutputs.begin(), kLateOutputs.end());
    for (const Description::Output& output : description_.outputs) {
      const bool is_main = draft_.outputs.empty();
      if (output.name.empty() != is_main || std::ranges::find(taken, output.name) != taken.end())
        given_.FailAtKey(
            fmt::format("the function cannot have a side output {}, as the name is taken", Quote(output.name)));
      made.schema = output.schema;
      draft_.outputs.push_back({taken.emplace_back(output.name), made});
    }
    settings_.set_outputs(draft_.outputs.size());
    settings_.set_hold_back_micros(description_.holds_back ? 1 : 0);
    if (const Setting* time = given_.Find("time")) ReadTimeColumn(*time, draft_.outputs[0].stream);
    for (const Input& input : inputs_) {
      Stream late = input.stream;
      late.holds_late_rows = true;
      late.one_order = false;
      draft_.outputs.push_back({std::string(kLateOutputs[input.slot]), late, inputs_.size() == 1});
    }
    draft_.counters = {"in", "accepted", "late", "out"};
    draft_.AddErrorsOutput(made);
    draft_.calls_late = settings_.ordered() || description_.needs_time;
  }

  void ReadTimeColumn(const Setting& name, Stream& output) {
    settings_.set_appends_time(!FindField(output.schema, name.AsText()));
    if (settings_.appends_time()) output.schema.push_back({name.text, TypeKind::kTimestamp});
    output.time_columns = ColumnsNamed(name, output.schema);
    if (output.schema[output.time_columns[0]].type != TypeKind::kTimestamp)
      name.Fail("expected a column of type timestamp");
    settings_.set_time_column(output.time_columns[0]);
  }

  // The code is no part of the signature, so that an upgrade can bring another.
  void DescribeState() {
    const Schema key = offered_[kKeySlot].value_or(Schema());
    draft_.summary =
        fmt::format("call {}{}{}", NameOf(settings_.function()), key.empty() ? "" : " by " + Join(FieldNames(key)),
                    settings_.ordered() ? ", in the order of event time" : "");
    draft_.variations.emplace_back(kRunsUsersCode);
    if (!description_.slots[kKeySlot] && !offered_[kBroadcastSlot]) return;
    if (!settings_.ordered() && (inputs_.size() > 1 || !request_.input.one_order))
      draft_.variations.emplace_back("it gets its rows in the order of their arrival; set ordered to fix that");
    Words types;
    for (const Field& field : key) types.push_back(field.type.ToString());
    draft_.state_signature = fmt::format("a function's state by ({})", Join(types));
    for (const Input& input : inputs_) {
      if (settings_.ordered())
        draft_.state_signature +=
            fmt::format(", holding ({})", ToString(ToSchema(settings_.slots(input.slot).fields())));
    }
  }

  const NodeRequest& request_;
  const Setting& given_;
  std::vector<Input> inputs_;
  InputSlots offered_;
  Description description_;
  proto::Process settings_;
  NodeDraft draft_;
};

NodeDraft PlanProcess(const NodeRequest& request) { return ProcessPlanner(request).Plan(); }

}  // namespace

NodeKind ProcessKind() {
  return {.name = "process",
          .role = NodeKind::Role::kOperator,
          .word = "process",
          .plan = PlanProcess,
          .make = MakeProcess,
          .make_state_reader = MakeKeyedMemoryReader};
}

}  // namespace weir
