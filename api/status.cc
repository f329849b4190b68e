#include "api/status.h"

#include <algorithm>
#include <array>
#include <exception>
#include <new>

#include "runtime/cancellation.h"

namespace mxc::capi {
namespace {

constexpr std::size_t kMostMessageBytes = 4095;

// Of a fixed size, so that there is room to say that memory is short.
thread_local std::array<char, kMostMessageBytes + 1> last_message{};

bool continues_a_character(char byte) { return (static_cast<unsigned char>(byte) >> 6U) == 2; }

// A message that is too long loses its middle: the cause and the remedy are at its end.
mxc_status report(mxc_status status, std::string_view message) {
  constexpr std::string_view kGap = " ... ";
  char* end = last_message.data();
  if (message.size() > kMostMessageBytes) {
    std::size_t head = (kMostMessageBytes - kGap.size()) / 2;
    std::size_t tail = message.size() - head;
    while (head > 0 && continues_a_character(message[head])) {
      --head;
    }
    while (tail < message.size() && continues_a_character(message[tail])) {
      ++tail;
    }
    end = std::ranges::copy(message.substr(0, head), end).out;
    end = std::ranges::copy(kGap, end).out;
    message.remove_prefix(tail);
  }
  *std::ranges::copy(message, end).out = '\0';
  return status;
}

mxc_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInput:
      return MXC_BAD_INPUT;
    case ErrorKind::kResource:
      return MXC_NO_RESOURCE;
    default:
      return MXC_INTERNAL_ERROR;
  }
}

}  // namespace

mxc_status report_current_exception() noexcept {
  try {
    throw;
  } catch (const Cancelled& error) {
    return report(MXC_CANCELLED, error.what());
  } catch (const Error& error) {
    return report(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return report(MXC_NO_RESOURCE, "out of memory");
  } catch (const std::exception& error) {
    return report(MXC_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(MXC_INTERNAL_ERROR, "an exception of an unknown type");
  }
}

}  // namespace mxc::capi

const char* mxc_last_error() { return mxc::capi::last_message.data(); }
