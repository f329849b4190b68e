// PyTorch's mutable tensors and their views, over the IR's immutable values.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

#include "ir/builder.h"

namespace mxc::from_torch {

// A write to a view makes a new value for the tensor that owns the storage. Every other view of
// that is then out of date, and is derived again when it is next read.
class Memory {
 public:
  // Makes a view's value from its parent's. It works on elements of any type.
  using Derivation = std::function<Value*(Value*)>;

  struct Slot {
    Value* value = nullptr;
    Slot* parent = nullptr;  // Null if it owns its storage.
    Slot* owner = nullptr;
    Derivation derive;
    std::int64_t writes = 0;  // How many writes to the storage `value` reflects.
    std::string refusal;      // Of an owner: why its storage cannot be written, if it cannot.
  };

  explicit Memory(Builder& builder) : builder_(&builder) {}

  Slot* allocate(Value* value, std::string refusal = {});
  // `value` was derived from the parent's current value.
  Slot* view(Slot* parent, Value* value, Derivation derive);

  static Value* read(Slot* slot);
  void write(Slot* slot, Value* value);

 private:
  Builder* builder_;
  std::deque<Slot> slots_;
};

}  // namespace mxc::from_torch
