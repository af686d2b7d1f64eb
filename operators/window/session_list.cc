#include "operators/window/session_list.h"

namespace weir {
namespace {

using RecordSize = std::uint32_t;

Micros EndOfRecordAt(const char* record) { return Load<Bounds>(record).end; }

Session Read(ByteReader& in) {
  Session session{in.Read<Bounds>(), in.Read<std::uint8_t>() != 0, std::string(in.ReadSized()),
                  std::string(in.ReadSized()), std::string(in.ReadSized())};
  in.Read<RecordSize>();
  return session;
}

}  // namespace

void SessionList::TakeFrom(Micros time, std::vector<Session>& out) {
  std::size_t kept = bytes_.size();
  while (kept > 0) {
    const std::size_t previous = kept - Load<RecordSize>(&bytes_[kept - sizeof(RecordSize)]);
    if (EndOfRecordAt(&bytes_[previous]) < time) break;
    kept = previous;
  }
  for (ByteReader in(std::string_view(bytes_).substr(kept)); !in.empty();) out.push_back(Read(in));
  bytes_.resize(kept);
}

void SessionList::TakeBefore(Micros time, std::vector<Session>& out) {
  ByteReader in(bytes_);
  while (!in.empty() && EndOfRecordAt(in.rest().data()) < time) out.push_back(Read(in));
  bytes_.erase(0, bytes_.size() - in.rest().size());
}

void SessionList::Prepend(std::span<const Session> sessions) {
  std::string front;
  for (const Session& session : sessions) Write(session, front);
  bytes_.insert(0, front);
}

Micros SessionList::FirstEnd() const { return EndOfRecordAt(bytes_.data()); }

void SessionList::Write(const Session& session, std::string& out) {
  const std::size_t start = out.size();
  AppendRaw(out, session.bounds);
  out.push_back(session.reported ? 1 : 0);
  AppendSized(out, session.fixed);
  AppendSized(out, session.bag);
  AppendSized(out, session.emitted);
  const std::size_t size = out.size() - start + sizeof(RecordSize);
  if (size > INT32_MAX) throw Error(Fault::kPermanent, "the state of one session is over the limit of 2 GiB");
  AppendRaw(out, static_cast<RecordSize>(size));
}

}  // namespace weir
