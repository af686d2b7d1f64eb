// One of each kind of function, for YAML and SQL jobs.

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "rows.h"

namespace {

namespace fs = std::filesystem;

class FirstTally : public weir::KeyedProcess<std::string, Event, Tally> {
  void on_row(const Event& event) override {
    dropped_.add(event.n);
    emit({event.user, ++seen_.edit(), 0});
  }

  weir::ValueState<std::int64_t> seen_{this, "seen"};
  weir::ListState<std::int64_t> dropped_{this, "dropped"};
};

struct Refund {
  std::string customer;
  std::int64_t n = 0;
  WEIR_FIELDS(customer, n)
};

// Gives each user's balance at the end, and sets large events aside.
class Balance : public weir::KeyedProcess<std::string, Event, Refund>, public weir::Connected<Refund> {
 public:
  explicit Balance(const weir::Params& params) : limit_(params.get<std::int64_t>("limit")) {}

 private:
  void on_row(const Event& event) override { event.n > limit_ ? large_.emit(event) : Add(event.n); }
  void on_connected(const Refund& refund) override { Add(-refund.n); }
  void on_timer(weir::Timestamp /*time*/) override { emit({key(), *balance_.get()}); }

  void Add(std::int64_t amount) {
    balance_.edit() += amount;
    set_timer(weir::kEndOfTime);
  }

  std::int64_t limit_;
  weir::ValueState<std::int64_t> balance_{this, "balance"};
  weir::SideOutput<Event> large_{this, "large"};
};

class Failing : public weir::Process<Event, Event> {
 public:
  explicit Failing(const weir::Params& params) : crashes_(params.get<bool>("crashes")) {}

 private:
  void on_row(const Event& event) override {
    if (event.n == 13 && crashes_) std::raise(SIGABRT);
    if (event.n == 13) throw std::runtime_error("unlucky " + event.user);
    emit(event);
  }

  bool crashes_;
};

struct Place {
  std::string city;
  std::optional<std::int32_t> zip;
  WEIR_FIELDS(city, zip)
};

struct Everything {
  std::optional<bool> flag;
  std::optional<std::int32_t> small;
  std::optional<double> real;
  std::optional<weir::Decimal<38, 2>> exact;
  std::optional<std::string> text;
  std::optional<weir::Bytes> raw;
  std::optional<weir::Date> day;
  std::optional<weir::Timestamp> at;
  std::optional<std::vector<std::optional<Place>>> places;
  std::optional<std::map<std::string, std::vector<std::int64_t>>> lists;
  std::optional<Place> home;
  WEIR_FIELDS(flag, small, real, exact, text, raw, day, at, places, lists, home)
};

class Echo : public weir::BatchProcess<Everything, Everything> {
  void on_batch(const weir::Batch<Everything>& batch) override {
    for (std::size_t i = 0; i < batch.size(); ++i) emit(i, batch.row(i));
  }
};

struct Scale {
  explicit Scale(const weir::Params& params) : factor(params.get<std::int64_t>("by", 2)) {}
  std::int64_t operator()(std::int64_t n) const { return n * factor; }
  std::int64_t factor;
};

void Words(const std::string& text, weir::Emitter<std::string>& out) {
  std::istringstream words(text);
  for (std::string word; words >> word;) out.emit(word);
}

struct SumOfSquares {
  void add(std::int64_t n) { sum += n * n; }
  void merge(const SumOfSquares& other) { sum += other.sum; }
  std::int64_t result() const { return sum; }

  std::int64_t sum = 0;
  WEIR_FIELDS(sum)
};

class Numbers : public weir::Source<Event> {
 public:
  explicit Numbers(const weir::Params& params) : rows_(params.get<std::int64_t>("rows")) {}

 private:
  std::vector<std::string> splits() override { return {"a", "b", "c"}; }

  weir::Read read(const std::string& split, std::int64_t& position, weir::Emitter<Event>& out) override {
    for (const std::int64_t end = std::min(rows_, position + 50); position < end; ++position) {
      out.emit({split, position, weir::Timestamp(std::chrono::seconds(position))});
    }
    return position < rows_ ? weir::Read::kMore : weir::Read::kEnded;
  }

  std::int64_t rows_;
};

// Writes hidden files, and publishes each by renaming it.
class Folder : public weir::TwoPhaseSink<Event> {
 public:
  explicit Folder(const weir::Params& params) : folder_(params.get("folder")) {}

 private:
  void open() override { fs::create_directories(folder_); }

  void write(const std::string& transaction, const Event& event, weir::Change /*change*/) override {
    if (!file_.is_open()) file_.open(folder_ / ("." + transaction));
    file_ << R"({"user": ")" << event.user << R"(", "n": )" << event.n << "}\n";
  }

  std::string prepare(const std::string& transaction) override {
    file_.close();
    if (!file_) throw std::runtime_error("cannot write " + transaction);
    return transaction;
  }

  void commit(const std::string& prepared) override {
    if (!fs::exists(folder_ / prepared)) fs::rename(folder_ / ("." + prepared), folder_ / prepared);
  }

  void abort() override {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (entry.path().filename().string().starts_with('.')) fs::remove(entry);
    }
  }

  fs::path folder_;
  std::ofstream file_;
};

// Folds a changelog of users' numbers into one sum.
class Total : public weir::Sink<Refund> {
 public:
  explicit Total(const weir::Params& params) : path_(params.get("path")) {}

 private:
  void write(const Refund& row, weir::Change change) override {
    sum_ += change == weir::Change::kInsert || change == weir::Change::kUpdateAfter ? row.n : -row.n;
  }
  void flush() override { std::ofstream(path_) << sum_; }

  std::string path_;
  std::int64_t sum_ = 0;
};

}  // namespace

WEIR_LIBRARY(library) {
  library.process<FirstTally>("tally");
  library.process<Balance>("balance");
  library.process<Failing>("failing");
  library.process<Echo>("echo");
  library.scalar<Scale>("scale");
  library.table("words", Words);
  library.aggregate<SumOfSquares>("sum_of_squares");
  library.source<Numbers>("numbers");
  library.sink<Folder>("folder");
  library.sink<Total>("total");
}
