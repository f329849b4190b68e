// Labels, each beside its lines.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/report/table.h"

namespace mxc {

using Lines = std::vector<std::string>;

class Summary {
 public:
  void add(const std::string& label, const std::string& line) { table_.add({label, line}); }
  // Without lines, the label is left out too.
  void add(const std::string& label, const Lines& lines);
  void add(const std::string& label, const Table& table);
  std::string text() const { return table_.text(); }

 private:
  Table table_{"<<"};
};

std::string bytes_text(std::int64_t bytes);
std::string share_text(double share, int decimals = 1);  // As a percentage.
std::string time_text(double milliseconds);
std::string difference_text(double difference);

}  // namespace mxc
