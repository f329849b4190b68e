// From Python's arrays to tensors that view their memory.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <forward_list>
#include <span>
#include <vector>

#include "compiler/serving/given_tensor.h"

namespace mxc::python {

// It keeps the arrays alive and in place. Only `tensors` may be used without the lock.
class Inputs {
 public:
  // For a model that runs on the CPU or else, on this cudaStream_t, on a GPU.
  Inputs(bool for_gpu, std::uintptr_t stream) : for_gpu_(for_gpu), stream_(stream) {}
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;
  ~Inputs();

  // Takes a buffer, a DLPack tensor, or what NumPy makes an array of. Python's own numbers take the
  // `wanted` type if they fit it.
  void add(nanobind::handle value, DType wanted);

  std::span<const GivenTensor> tensors() const { return tensors_; }

 private:
  bool add_buffer(nanobind::handle value);
  void add_dlpack(nanobind::handle value);
  void add_through_numpy(nanobind::handle value, DType wanted);
  nanobind::object export_capsule(nanobind::handle value) const;

  bool for_gpu_;
  std::uintptr_t stream_;
  std::vector<GivenTensor> tensors_;
  std::forward_list<Py_buffer> buffers_;
  std::vector<nanobind::object> capsules_;  // They stay unconsumed, and so free their tensors.
};

}  // namespace mxc::python
