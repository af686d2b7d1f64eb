#include "operators/connectors/http/row_caller.h"

#include <atomic>
#include <future>

#include "operators/connectors/http/call_settings.h"
#include "runtime/base/digest.h"
#include "runtime/base/hash.h"
#include "runtime/base/retry.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"
#include "runtime/data/value_printer.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

constexpr std::size_t kIdempotencyKeyBytes = 16;

// In a path, these three would name another resource.
std::string ForUrl(const std::string& value, const std::string& before) {
  if (value == "." || value == ".." ||
      (value.empty() && before.ends_with('/') && before.find('?') == std::string::npos))
    Throw(Fault::kInvalid, "{} cannot stand in a URL", Quote(value));
  return UrlEncode(value);
}

std::string ForHeader(const std::string& value, const std::string& /*before*/) {
  if (std::ranges::any_of(value, [](char c) { return c >= 0 && c < ' '; }))
    Throw(Fault::kInvalid, "{} cannot stand in a header", Quote(value));
  return value;
}

std::string Fill(const proto::Template& parts, const Batch& batch, std::size_t row,
                 std::string (*escape)(const std::string& value, const std::string& before)) {
  std::string filled = parts.texts(0);
  for (int i = 0; i < parts.columns_size(); ++i) {
    const Column& column = *batch.columns[parts.columns(i)];
    if (column.IsNull(row)) Throw(Fault::kInvalid, "a value of its URL or its headers is NULL");
    std::string value;
    AppendText(value, column, row);
    filled += escape(value, filled) + parts.texts(i + 1);
  }
  return filled;
}

void RevealAll(proto::Template& parts) {
  for (std::string& text : *parts.mutable_texts()) text = Reveal(text);
}

// Calls `work` with each number below `count`, on up to `threads` threads. Blocks, and throws the first error.
void InParallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (std::size_t index = 0; (index = next++) < count;) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(threads, count)) others.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace

RowCaller::RowCaller(proto::HttpCall call, const Schema& input, bool changelog, std::string owner)
    : call_(std::move(call)),
      encoder_({}, FieldsAt(input, AsRows(call_.sent_columns())), changelog),
      owner_(std::move(owner)) {
  if (!call_.function().empty()) lambda_.emplace(AwsService::Kind::kLambda, call_.aws());
  RevealAll(*call_.mutable_url());
  for (proto::HttpCall::Header& header : *call_.mutable_headers()) RevealAll(*header.mutable_value());
}

HttpRequest RowCaller::RequestFor(const Batch& batch, std::size_t row) const {
  HttpRequest request{.method = lambda_ ? "POST" : call_.method(),
                      .url = lambda_ ? "/2015-03-31/functions/" + UrlEncode(call_.function()) + "/invocations"
                                     : Fill(call_.url(), batch, row, ForUrl),
                      .timeout = Duration(call_.timeout_micros()),
                      .ca_file = call_.ca_file()};
  if (!call_.sent_columns().empty()) request.headers["content-type"] = "application/json";
  if (!owner_.empty()) {
    const Column identity = EncodeRows(batch.Only(AsRows(call_.identity_columns())).columns, RowRange(row, 1));
    const std::string digest =
        Sha256(fmt::format("{} {} {}", owner_, ToString(batch.KindAt(row)), identity.GetString(0)));
    request.headers["idempotency-key"] = ToHex(digest.substr(0, kIdempotencyKeyBytes));
  }
  for (const proto::HttpCall::Header& header : call_.headers())
    request.headers[header.name()] = Fill(header.value(), batch, row, ForHeader);
  return request;
}

HttpResponse RowCaller::Send(const HttpRequest& request) const {
  HttpResponse response = lambda_ ? lambda_->Send(request) : weir::Send(request);
  if (response.status == 401 || response.status == 403 || (lambda_ && response.status == 404))
    Throw(Fault::kPermanent, "{} refuses the job: {}", lambda_ ? Describe(call_) : OriginOf(request.url),
          response.Describe());
  return response;
}

RowCaller::Answer RowCaller::Call(const HttpRequest& request) const {
  BackOff back_off;
  for (std::uint32_t retries = call_.retries();; --retries) {
    try {
      HttpResponse response = Send(request);
      if (lambda_ && response.headers.contains("x-amz-function-error"))
        return {.failure = "the function failed: " + Quote(response.body, 300)};
      if (response.ok()) return {std::move(response.body)};
      if (!response.IsBusy() || retries == 0)
        return {.failure = "the answer is " + response.Describe(), .is_busy = response.IsBusy()};
    } catch (const TimedOut& error) {
      if (retries == 0) return {.failure = error.what(), .is_busy = true};
    } catch (const Error& error) {
      if (retries == 0 || error.fault() != Fault::kOutage) throw;
    }
    back_off.Sleep();
  }
}

std::vector<RowCaller::Answer> RowCaller::CallEach(const Batch& batch, bool waits_for_busy) const {
  const Batch sent = batch.Only(AsRows(call_.sent_columns()));
  std::vector<Answer> answers(batch.rows);
  InParallel(batch.rows, call_.concurrency(), [&](std::size_t row) {
    HttpRequest request;
    try {
      request = RequestFor(batch, row);
    } catch (const Error& error) {
      answers[row].failure = error.what();
      return;
    }
    std::string body;
    if (!sent.columns.empty()) encoder_.Append(body, sent, row);
    request.body = Trim(body);
    answers[row] = Call(request);
    answers[row].failure = WithoutSecrets(answers[row].failure);
    if (answers[row].is_busy && waits_for_busy) throw Error(Fault::kOutage, answers[row].failure);
  });
  return answers;
}

// Whatever a server says of OPTIONS, it is there. Lambda has a call that runs nothing.
void RowCaller::Try() const {
  if (!lambda_)
    return void(weir::Send({.method = "OPTIONS",
                            .url = OriginOf(call_.url().texts(0)) + "/",
                            .timeout = Duration(call_.timeout_micros()),
                            .ca_file = call_.ca_file()}));
  HttpRequest request = RequestFor({}, 0);
  request.headers["x-amz-invocation-type"] = "DryRun";
  Send(request);
}

}  // namespace weir
