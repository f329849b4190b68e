#include "python/native/errors.h"

#include <filesystem>
#include <new>
#include <stdexcept>
#include <system_error>

#include "runtime/cancellation.h"

namespace mxc::python {
namespace {

namespace nb = nanobind;

const char* class_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInput:
      return "InputError";
    case ErrorKind::kCheck:
      return "CheckError";
    case ErrorKind::kResource:
      return "ResourceError";
    case ErrorKind::kInternal:
      break;
  }
  return "InternalError";
}

void set_error(const char* name, std::string_view message) {
  if (PyErr_Occurred() == nullptr) {
    PyErr_SetObject(nb::module_::import_("mxc._errors").attr(name).ptr(), to_str(message).ptr());
  }
}

std::string describe(const Error& error) {
  if (error.kind() != ErrorKind::kInternal) {
    return error.what();
  }
  return fmt::format(
      "{} (this is a fault in mxc, noticed at {}:{}; please report it)", error.what(),
      std::filesystem::path(error.where().file_name()).filename().string(), error.where().line());
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Interrupted&) {
    set_error("CancelledError", "the job was interrupted");
  } catch (const Cancelled& error) {
    set_error("CancelledError", error.what());
  } catch (const Error& error) {
    set_error(class_of(error.kind()), describe(error));
  } catch (const std::bad_alloc&) {
    set_error("ResourceError", "out of memory");
  } catch (const std::length_error&) {
    set_error("ResourceError", "out of memory: a size is beyond what can be allocated");
  } catch (const std::filesystem::filesystem_error& error) {
    set_error("InputError", error.what());
  } catch (const std::system_error& error) {
    set_error("ResourceError", error.what());
  } catch (const std::exception& error) {
    set_error("InternalError", describe(Error(ErrorKind::kInternal, error.what())));
  }
}

}  // namespace

void translate_errors() { nb::register_exception_translator(translate); }

Observer make_observer(WithoutGil& released, std::vector<std::string>& warnings) {
  return {.stage =
              [&released](const std::string&) {
                if (released.is_interrupted()) {
                  throw Interrupted();
                }
              },
          .warn = [&warnings](const std::string& message) { warnings.push_back(message); }};
}

void warn(const std::string& message) {
  nb::module_::import_("mxc._errors").attr("warn")(to_str(message));
}

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape");
  if (decoded == nullptr) {
    throw nb::python_error();
  }
  return nb::steal<nb::str>(decoded);
}

}  // namespace mxc::python
