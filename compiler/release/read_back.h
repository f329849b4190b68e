// Checks a written ONNX model by importing it again.
#pragma once

#include <string>

#include "compiler/precision/conversion.h"
#include "compiler/release/onnx_files.h"

namespace mxc {

// The file as it would run. If it cannot be read, or has other inputs or outputs than the module
// that was `written`, that is a fault in mxc.
Module read_back(const OnnxFiles& files, const Module& written);

// Why a file with this error cannot stand for the conversion that it was written from, or nothing.
std::string written_failure(const ErrorFigures& error, const ConversionReport& conversion);

}  // namespace mxc
