// The errors that a node's operands can cause while it runs, in the same words on every back end.
#pragma once

#include <cstdint>
#include <source_location>

#include "ir/support/error.h"

namespace mxc {

inline Error index_out_of_range(std::int64_t index, std::int64_t length,
                                std::source_location where = std::source_location::current()) {
  return {ErrorKind::kInput,
          fmt::format("the index {} is out of range for a table of {} entries", index, length),
          where};
}

inline Error bad_starts(std::int64_t rows, std::int64_t longest,
                        std::source_location where = std::source_location::current()) {
  return {ErrorKind::kInput,
          fmt::format("the starts of the sequences must rise from 0 to {}, in steps of at most {}",
                      rows, longest),
          where};
}

inline Error division_by_zero(std::source_location where = std::source_location::current()) {
  return {ErrorKind::kInput, "an integer is divided by zero", where};
}

}  // namespace mxc
