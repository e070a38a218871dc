// LIBSVM: random rows read back as strtod reads their values, and bad pairs are named.

#include "learning/formats/libsvm.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>

#include "learning/formats/samples.h"
#include "support/errors.h"
#include "support/paths.h"

namespace sparseflow::testing {
namespace {

Dataset parse_libsvm(const std::string& path) {
  TextSource source(path, ByteSource::Passes::One);
  const RunContext context{.pool = ThreadPool(3)};
  ColumnBuilder labels("label", CellMode::Strings, context.memory);
  SparseRowsBuilder sparse(context.memory);
  Dataset data{.origins = {.files = {path}}};
  size_t rows = 0;
  sparse.parse(source, labels, data.origins, rows, SIZE_MAX, context);
  data.columns.push_back(std::move(labels).finish());
  data.queries = sparse.take_queries();
  data.sparse = std::move(sparse).finish();
  return data;
}

struct RandomSparseRow {
  RandomSparseRow(Random& random, int max_index_bits) : label(random_text(random, 1, {"+1", "0", "spam", ""})) {
    query = random_text(random, 1, {"", "", "7", "7", "18446744073709551615"});
    line = label + (query.empty() ? "" : " qid:" + query);
    const size_t count = random.below(6) + (label.empty() ? 1 : 0);
    while (pairs.size() < count) {
      const uint64_t bits = 1 + random.below(max_index_bits);
      const uint64_t index = random.bits() >> (64 - bits);
      if (pairs.contains(index)) continue;
      std::string value = random_text(random, 1, {"", "", "-", "+"});
      value += random_text(random, 1 + random.below(9), {"0", "1", "4", "9"});
      if (random.below(2) == 0) value += "." + random_text(random, random.below(11), {"0", "3", "5", "7"});
      if (random.below(9) == 0) value += "e-3";
      pairs[index] = static_cast<float>(std::strtod(value.c_str(), nullptr));
      line += random_text(random, 1, {" ", " ", "\t", "  "}) + fmt::format("{}:{}", index, value);
    }
    line += random_text(random, 1, {"\n", "\n", " \n", " # 1:2\n", "\n\n# note\n"});
  }

  std::string label;
  std::string query;
  std::map<uint64_t, float> pairs;
  std::string line;
};

TEST(Libsvm, ReadsBackRandomRows) {
  const TempFolder folder;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<RandomSparseRow> rows;
    std::string text;
    for (int row = 0; row < 40; ++row) {
      rows.emplace_back(random, seed % 2 == 0 ? 30 : 40);
      text += rows.back().line;
    }
    const ChunkBytes chunk_bytes(1 + random.below(500));
    const Dataset data = parse_libsvm(folder.write("a.svm", text));
    const SparseRows& sparse = *data.sparse;
    ASSERT_EQ(data.rows(), rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      ASSERT_EQ(data.columns[0].text(row), rows[row].label);
      ASSERT_EQ(data.queries->text(row), rows[row].query);
      ASSERT_EQ(sparse.offsets[row + 1] - sparse.offsets[row], rows[row].pairs.size());
      size_t entry = sparse.offsets[row];
      for (const auto& [index, value] : rows[row].pairs) {
        ASSERT_EQ(sparse.id(entry), index) << rows[row].line;
        // The fast path multiplies by a rounded power of ten, so a tie between two floats may go either way.
        ASSERT_FLOAT_EQ(sparse.values[entry], value) << rows[row].line;
        ++entry;
      }
    }
  }
}

TEST(Libsvm, NamesTheBadPairAndItsLine) {
  const TempFolder folder;
  const auto is_refused = [&](const std::string& pairs, std::string_view phrase) {
    const std::string path = folder.write("a.svm", "1 1:1\n\n0 " + pairs + "\n");
    return fails([&] { parse_libsvm(path); }, Code::InvalidArgument, {"a.svm:3", phrase});
  };
  EXPECT_TRUE(is_refused("-1:2", "is not index:value"));
  EXPECT_TRUE(is_refused("7", "is not index:value"));
  EXPECT_TRUE(is_refused("7:2kg", "is not a number"));
  EXPECT_TRUE(is_refused("7:1e39", "too large"));
  EXPECT_TRUE(is_refused("18446744073709551616:1", "above 2^64 - 1"));
  EXPECT_TRUE(is_refused("7:1 3:1 7:2", "index 7 is in this row twice"));
}

}  // namespace
}  // namespace sparseflow::testing
