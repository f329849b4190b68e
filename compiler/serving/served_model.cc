#include "compiler/serving/served_model.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "compiler/data/feed.h"
#include "compiler/release/digest.h"
#include "runtime/file/layout.h"

namespace mxc {
namespace {

// A cache line, and what some consumers of DLPack insist on.
constexpr std::align_val_t kOutputAlignment{64};

std::shared_ptr<std::byte> allocate_on_host(std::int64_t bytes) {
  return {static_cast<std::byte*>(::operator new(bytes, kOutputAlignment)),
          [](std::byte* data) { ::operator delete(data, kOutputAlignment); }};
}

void widen_to_f32(OwnedTensor& output) {
  const auto wide = std::make_shared<Tensor>(
      Tensor::borrow(output.dtype, output.shape, output.data.get()).cast(DType::kF32));
  output.dtype = DType::kF32;
  output.data = {wide, wide->mutable_data()};
}

Source load_compiled(const std::filesystem::path& path, const CompileOptions& options) {
  Source source = load_source(path, options, {});
  require(source.format == ModelFormat::kCompiled, "{} is no .mxc but a .{}; compile it",
          quote(path.string()), source.format);
  return source;
}

}  // namespace

ServedModel::ServedModel(const std::filesystem::path& path, const CompileOptions& options,
                         int threads)
    : source_(std::make_shared<const Source>(load_compiled(path, options))), threads_(threads) {
  try {
    backend_ = backend_of(open_target(source_->target, {}, {}));
  } catch (const Error& error) {
    why_no_backend_ = error.what();
  }
  if (backend_ && !source_->outline) {
    sessions_ = make_sessions(clone(source_->module));
  }
}

ServedModel::ServedModel(const ServedModel& other, int threads)
    : source_(other.source_),
      threads_(threads),
      backend_(other.backend_),
      why_no_backend_(other.why_no_backend_),
      sessions_(other.sessions_ ? std::make_shared<SessionPool>(other.sessions_->model(), threads)
                                : nullptr) {}

const Backend& ServedModel::backend() const {
  if (!backend_) {
    fail(ErrorKind::kResource, "{}", why_no_backend_);
  }
  return *backend_;
}

// The file ends in the checksums of its head and of each weight.
std::string ServedModel::fingerprint() const {
  file::Header header;
  std::memcpy(static_cast<void*>(&header), contents().data(), sizeof header);
  Sha256 hash;
  hash.add(contents().last((header.weight_count + 1) * sizeof(std::uint64_t)));
  return hash.finish();
}

void ServedModel::save(const std::filesystem::path& path) const {
  constexpr std::size_t kPiece = std::size_t{16} << 20;  // No more is resident at a time.
  OutputFile out(path);
  for (std::span<const std::byte> rest = contents(); !rest.empty();) {
    const std::span<const std::byte> piece = rest.first(std::min(kPiece, rest.size()));
    out.write(piece);
    source_->mapping->release(piece);
    rest = rest.subspan(piece.size());
  }
  out.commit();
}

void ServedModel::pack_weights() {
  if (sessions_) {
    sessions_->borrow()->pack_weights();
  }
}

std::vector<OwnedTensor> ServedModel::run(std::span<const GivenTensor> inputs,
                                          const CallOptions& options, const Observer& observer) {
  const Backend& device = backend();
  const Module& module = source_->module;
  invariant(inputs.size() == module.input_names.size(), "each input must be given");
  std::vector<InputBuffer> buffers;
  buffers.reserve(inputs.size());
  Tensors copies;  // Of all inputs, for an outline.
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const GivenTensor& given = inputs[i];
    const DType dtype = module.graph->arguments()[i]->dtype();
    InputBuffer& buffer = buffers.emplace_back(dtype, given.shape, given.data, given.memory);
    if (source_->outline || given.dtype != dtype || !given.is_dense()) {
      const Tensor dense =
          with_context([&] { return "input " + quote(module.input_names[i]); },
                       [&] { return copy_to_host(given, device, options.run.stream); });
      buffer.data = copies.emplace_back(convert_input(module, i, dense, observer)).data();
      buffer.memory = Memory::kHost;
    }
  }

  std::vector<OwnedTensor> outputs(module.output_names.size());
  const auto place = [&](const OutputRequest& request) {
    const OwnedTensor& output = outputs[request.index] = allocate(request, options);
    return Destination{.data = output.data.get(), .memory = output.memory};
  };
  const auto sessions = sessions_ ? sessions_ : specialized_sessions(copies, observer);
  sessions->borrow()->run_on(buffers, std::cref(place), options.run);
  for (OwnedTensor& output : outputs) {
    if (options.widen_bf16 && output.dtype == DType::kBF16 && output.memory == Memory::kHost) {
      widen_to_f32(output);
    }
  }
  return outputs;
}

std::shared_ptr<SessionPool> ServedModel::specialized_sessions(std::span<const Tensor> inputs,
                                                               const Observer& observer) {
  std::unique_lock lock(mutex_);
  if (const auto* found = specializations_.find(inputs)) {
    return *found;
  }
  lock.unlock();  // Calls with other values go on meanwhile.
  auto [specialized, fixed] = make_specialized(*source_, inputs, observer);
  std::shared_ptr<SessionPool> sessions = make_sessions(std::move(specialized.module));
  lock.lock();
  return specializations_.add(std::move(fixed), std::move(sessions));
}

std::shared_ptr<SessionPool> ServedModel::make_sessions(Module module) const {
  return std::make_shared<SessionPool>(std::make_shared<const Model>(std::move(module), backend_),
                                       threads_);
}

OwnedTensor ServedModel::allocate(const OutputRequest& request, const CallOptions& options) const {
  const bool on_device = options.keep_on_device && source_->target.is_gpu();
  const std::int64_t bytes = std::max<std::int64_t>(request.bytes, 1);
  return {.dtype = request.dtype,
          .shape = {request.shape.begin(), request.shape.end()},
          .data = on_device ? backend_->allocate(bytes) : allocate_on_host(bytes),
          .memory = on_device ? Memory::kDevice : Memory::kHost};
}

}  // namespace mxc
