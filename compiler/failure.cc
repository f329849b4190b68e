#include "compiler/failure.h"

#include <exception>
#include <filesystem>
#include <new>
#include <stdexcept>
#include <system_error>

namespace mxc {
namespace {

Error as_fault(const Error& error) {
  const std::filesystem::path file = error.where().file_name();
  return {ErrorKind::kInternal,
          fmt::format("{} (this is a fault in mxc, noticed at {}:{}; please report it)",
                      error.what(), file.filename().string(), error.where().line())};
}

}  // namespace

Error current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::kInternal ? as_fault(error) : error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kResource, "out of memory"};
  } catch (const std::length_error&) {
    return {ErrorKind::kResource, "out of memory: a size is beyond what can be allocated"};
  } catch (const std::filesystem::filesystem_error& error) {
    return {ErrorKind::kInput, error.what()};
  } catch (const std::system_error& error) {
    return {ErrorKind::kResource, error.what()};
  } catch (const std::exception& error) {
    return as_fault({ErrorKind::kInternal, error.what()});
  }
}

}  // namespace mxc
