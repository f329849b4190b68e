#include "python/native/errors.h"

#include "compiler/failure.h"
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

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Interrupted&) {
    set_error("CancelledError", "the job was interrupted");
  } catch (const Cancelled& error) {
    set_error("CancelledError", error.what());
  } catch (const std::exception&) {
    const Error failure = current_failure();
    set_error(class_of(failure.kind()), failure.what());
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
