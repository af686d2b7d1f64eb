#include "runtime/data/value_codec.h"

#include <gmock/gmock.h>

#include <random>

#include "runtime/data/value_printer.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

class ValueCodecTest : public testing::TestWithParam<int> {
 protected:
  ValueCodecTest() {
    std::vector<Column> columns = ColumnsFor(schema_);
    for (Column& column : columns) {
      for (std::size_t row = 0; row < kRows; ++row) AppendDrawn(column);
    }
    batch_ = Batch::Of(std::move(columns));
  }

  static constexpr std::size_t kRows = 200;

  const Schema& schema() const { return schema_; }
  const Batch& batch() const { return batch_; }

  std::string OneByOne(std::span<const ColumnPtr> columns, std::size_t row) const {
    Buffer encoded;
    for (const ColumnPtr& column : columns) EncodeValue(*column, row, encoded);
    return std::string(encoded.view());
  }

 private:
  // The seed's two low bits say whether there are NULLs, and zeros in strings.
  void AppendDrawn(Column& column) {
    if (GetParam() % 2 == 1 && random_() % 5 == 0) return column.AppendNull();
    if (column.type().IsNested()) {
      for (auto count = random_() % 3; count > 0; --count) AppendDrawn(column.child(0));
      return column.CloseNested();
    }
    if (!column.type().IsVariableWidth()) {
      return VisitFixedWidth(column.type(), [&]<typename T>(T) {
        column.Append(
            static_cast<T>(sizeof(T) == 1 ? static_cast<int>(random_() % 2) : static_cast<int>(random_() % 600) - 300));
      });
    }
    std::string text(random_() % 4 * random_() % 50, 'a');
    for (char& c : text) c = "ab\xff"[random_() % (GetParam() / 2 % 2 == 1 ? 4 : 3)];
    column.Append(text);
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  Schema schema_ =
      ParseType("row<b boolean, s string, i int, x double, y bytes, d decimal(20,2), a array<string>, n bigint>")
          .children();
  Batch batch_;
};

TEST_P(ValueCodecTest, ColumnsAreEncodedAsTheirValuesAreAndComeBack) {
  Selection rows = RowRange(0, kRows);
  std::erase_if(rows, [](std::uint32_t row) { return row % 7 == 3; });
  const Column encoded = EncodeRows(batch().columns, rows);
  std::vector<Column> columns = ColumnsFor(schema());
  DecodeRows(encoded, columns);
  const Batch decoded = Batch::Of(std::move(columns));
  const Batch taken = batch().Take(rows);
  ASSERT_EQ(decoded.rows, rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ASSERT_EQ(encoded.GetString(i), OneByOne(batch().columns, rows[i]));
    ASSERT_EQ(RowToJson(schema(), decoded, i), RowToJson(schema(), batch(), rows[i]));
    ASSERT_EQ(RowToJson(schema(), taken, i), RowToJson(schema(), batch(), rows[i]));
  }
}

TEST_P(ValueCodecTest, EncodingForSortingFollowsTheCollation) {
  for (const ColumnPtr& column : batch().columns) {
    for (const Collation collation : {Collation{true, false}, Collation{true, true}, Collation{false, true}}) {
      const Column sorted = EncodeForSorting({&column, 1}, {&collation, 1}, kRows, 0);
      for (std::size_t row = 1; row < kRows; ++row) {
        const bool one_null = column->IsNull(row - 1) != column->IsNull(row);
        const std::string a = OneByOne({&column, 1}, row - 1);
        const std::string b = OneByOne({&column, 1}, row);
        ASSERT_EQ(sorted.GetString(row - 1) < sorted.GetString(row),
                  (one_null ? collation.nulls_last : collation.descending) ? b < a : a < b);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, ValueCodecTest, testing::Range(0, 4));

}  // namespace
}  // namespace weir
