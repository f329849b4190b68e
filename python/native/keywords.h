// From Python's keyword arguments to the options of a job.
#pragma once

#include <nanobind/nanobind.h>

#include "compiler/jobs/compile.h"
#include "compiler/jobs/verify.h"

namespace mxc::python {

// None leaves an option at its default. An unknown keyword or a wrong type raises a TypeError.
void read_keywords(const nanobind::dict& given, CompileJob& job);
void read_keywords(const nanobind::dict& given, VerifyJob& job);

struct LoadOptions {
  CompileOptions file;
  int threads = 0;
};
void read_keywords(const nanobind::dict& given, LoadOptions& options);

}  // namespace mxc::python
