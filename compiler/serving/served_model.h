// An .mxc, opened to answer calls from any number of threads.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "compiler/serving/given_tensor.h"
#include "compiler/serving/session_pool.h"
#include "compiler/specialization.h"

namespace mxc {

// A dense output that depends on nothing else.
struct OwnedTensor {
  DType dtype = DType::kF32;
  Extents shape;
  std::shared_ptr<std::byte> data;  // Never null.
  Memory memory = Memory::kHost;
};

struct CallOptions {
  RunOptions run;
  bool keep_on_device = false;  // Whether a GPU's outputs stay in its memory.
  bool widen_bf16 = false;      // Whether such outputs on the host become f32.
};

class ServedModel {
 public:
  // Of the options, the target and `check_weights` apply. Without the target's GPU the model can
  // still be described and saved.
  ServedModel(const std::filesystem::path& path, const CompileOptions& options, int threads);
  // It shares the other's weights.
  ServedModel(const ServedModel& other, int threads);

  // If it has an outline, the types of its outputs mean nothing.
  const Source& source() const { return *source_; }
  // Raises an Error of kind kResource that says why, if this machine lacks it.
  const Backend& backend() const;
  int threads() const { return threads_; }

  // The file as it was opened, whatever has taken its name since.
  std::span<const std::byte> contents() const { return source_->mapping->bytes(); }
  // The same for copies of the file, and different for any other. It reads no weight.
  std::string fingerprint() const;
  void save(const std::filesystem::path& path) const;

  void pack_weights();

  // The inputs come in the module's order. One that is dense and has the right type is read where
  // it lies. Others are copied, and converted as `convert_input` does.
  std::vector<OwnedTensor> run(std::span<const GivenTensor> inputs, const CallOptions& options,
                               const Observer& observer);

 private:
  std::shared_ptr<SessionPool> specialized_sessions(std::span<const Tensor> inputs,
                                                    const Observer& observer);
  std::shared_ptr<SessionPool> make_sessions(Module module) const;
  OwnedTensor allocate(const OutputRequest& request, const CallOptions& options) const;

  std::shared_ptr<const Source> source_;
  int threads_;
  std::shared_ptr<const Backend> backend_;
  std::string why_no_backend_;
  std::shared_ptr<SessionPool> sessions_;  // Null for an outline, and without a back end.

  std::mutex mutex_;  // For the specialisations.
  Specializations<std::shared_ptr<SessionPool>> specializations_;
};

}  // namespace mxc
