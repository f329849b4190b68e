#include "test/kernels/fenced_run.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <vector>

#include "test/runtime/buffers.h"

namespace mxc::testing {
namespace {

class FencedMemory {
 public:
  explicit FencedMemory(std::int64_t bytes)
      : bytes_(bytes),
        open_bytes_(round_up(bytes, getpagesize())),
        pages_(mmap(nullptr, open_bytes_ + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                    -1, 0)) {
    allow(PROT_READ | PROT_WRITE);
    std::fill_n(data(), bytes, std::byte{0xff});
  }
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory() { munmap(pages_, open_bytes_ + getpagesize()); }

  std::byte* data() const { return static_cast<std::byte*>(pages_) + open_bytes_ - bytes_; }
  void allow(int access) const {
    invariant(mprotect(pages_, open_bytes_, access) == 0, "the pages cannot be protected");
  }

 private:
  std::int64_t bytes_;
  std::int64_t open_bytes_;
  void* pages_;
};

}  // namespace

Tensors run_fenced(Session& session, std::span<const Tensor> inputs) {
  std::list<FencedMemory> blocks;
  std::vector<InputBuffer> buffers = input_buffers(inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const FencedMemory& block = blocks.emplace_back(inputs[i].byte_size());
    std::ranges::copy(inputs[i].bytes(), block.data());
    block.allow(PROT_READ);
    buffers[i].data = block.data();
  }
  Tensors outputs(session.model().module().output_names.size());
  std::vector<std::byte*> addresses(outputs.size());
  session.run_on(buffers, [&](const OutputRequest& request) {
    outputs[request.index] =
        Tensor(request.dtype, Extents(request.shape.begin(), request.shape.end()));
    addresses[request.index] = blocks.emplace_back(request.bytes).data();
    return Destination{.data = addresses[request.index]};
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::copy_n(addresses[i], outputs[i].byte_size(), outputs[i].mutable_data());
  }
  return outputs;
}

}  // namespace mxc::testing
