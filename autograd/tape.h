// Reverse-mode differentiation. While a Tape is in scope, each op with an input that requires a gradient appends one
// closure to it; backward() calls them in reverse order. Without a Tape, as in inference, nothing is recorded or saved.
//
//   const Tensor w = set_requires_grad(Tensor::full({3}, 2));
//   Tape tape;
//   tape.backward(sum(square(w)));
//   get_grad(w);  // 4, 4, 4
#pragma once

#include <functional>
#include <initializer_list>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp {

/// Returns a tensor's values on demand.
using TensorProvider = std::function<Tensor()>;

/// Accumulates the gradient of one tensor. It does not hold that tensor's values, so they can be freed earlier.
struct GradientSlot {
  Shape shape;
  DType dtype;
  Device* device;
  Tensor grad;                 // undefined until a term is added
  bool is_leaf = false;        // created by set_requires_grad()
  bool is_writable = is_leaf;  // no other slot shares grad, so terms are added in place
  bool is_expired = false;     // its tape has run backward or been destroyed, so its gradient would not propagate
  TensorProvider recompute;    // see mark_recomputable
  std::uint32_t version = 0;   // of an op's output, when the op was recorded
  // A tensor that is split into chunks receives its gradient per chunk, which avoids a zero fill and an addition.
  std::vector<Tensor> unwritten_chunks;  // views of grad that count as zeros; undefined once written
  TensorProvider claim_parent_chunk;     // for a chunk: the parent's Grad::claim_chunk
};

/// A backward closure's handle to one input's gradient. It converts to false if the input does not require one.
class Grad {
 public:
  explicit Grad(const Tensor& input);
  explicit operator bool() const { return slot_ != nullptr; }
  const Shape& shape() const { return slot_->shape; }

  /// Adds a term. The first is kept without a copy, so it must not be written to afterwards.
  void accumulate(const Tensor& term) const;
  /// Returns contiguous memory for a kernel that can overwrite or accumulate, which saves a pass over it.
  OutputTarget get_output_target() const;
  /// Returns contiguous memory for a kernel that can only accumulate.
  Tensor get_accumulator() const;

  /// Returns a chunk's slice of its parent's gradient if that slice is unwritten, and otherwise an undefined tensor.
  /// The caller must overwrite the slice with its term, and not also accumulate that term. Its last stride is 1.
  Tensor claim_parent_chunk() const {
    return slot_ && slot_->claim_parent_chunk ? slot_->claim_parent_chunk() : Tensor();
  }
  /// The same for chunk `index` of this gradient, of `chunk_count` along the last dimension.
  Tensor claim_chunk(Index index, Index chunk_count) const;

 private:
  std::shared_ptr<GradientSlot> slot_;
};

/// Memory that a kernel overwrites with one term of a gradient. Only its last stride is certain to be 1.
class GradientTerm {
 public:
  /// `input` gives the shape, dtype and device.
  GradientTerm(const Grad& grad, const Tensor& input)
      : grad_(grad), chunk_(grad.claim_parent_chunk()), tensor_(chunk_ ? chunk_ : input.new_empty()) {}

  const Tensor& get_tensor() const { return tensor_; }
  /// Call it after the kernel.
  void commit() const {
    if (!chunk_) grad_.accumulate(tensor_);
  }

 private:
  Grad grad_;
  Tensor chunk_, tensor_;
};

class Tape {
 public:
  /// Takes the contiguous gradient of an op's output, and accumulates the gradients of its inputs.
  using BackwardFunction = std::function<void(const Tensor&)>;

  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// Returns the innermost tape of this thread, or null if there is none, it is running backward, or a NoGradGuard
  /// is in scope.
  static Tape* get_recording_tape();

  /// Returns `output` with a gradient slot. `backward` may add only to the gradients in `input_slots`. The tensors
  /// that it captures by value are saved: backward() throws if one that it needs has been overwritten since.
  Tensor append(const Tensor& output, std::initializer_list<const GradientSlot*> input_slots,
                const BackwardFunction& backward);

  /// The next backward() calls `hook` once, as soon as it has accumulated the last term of the gradient of `leaf`, like
  /// PyTorch's post-accumulate-grad hook. If no op on this tape uses `leaf`, it calls `hook` before the first op.
  void register_gradient_ready_hook(const Tensor& leaf, std::function<void()> hook);

  /// Accumulates the gradient of a one-element `loss` into every leaf tensor that it depends on, and empties the tape.
  void backward(const Tensor& loss);
  /// The same for any output, given the gradient with respect to it.
  void backward(const Tensor& output, const Tensor& gradient);

 private:
  struct SavedTensor {
    Tensor tensor;
    std::uint32_t version;
  };

  struct Entry {
    std::shared_ptr<GradientSlot> output;
    BackwardFunction backward;
    std::size_t leaf_use_offset;  // of its first element in leaf_uses_
    std::vector<SavedTensor> saved_tensors;
  };

  struct HookedLeaf {
    std::shared_ptr<GradientSlot> slot;
    std::vector<std::function<void()>> hooks;
    Index pending_use_count = 0;
  };

  void run_entries();
  /// Counts each hooked leaf's uses, and calls the hooks of the unused leaves.
  void count_leaf_uses();
  /// Removes the uses from `offset` on, and calls the hooks of the leaves that have no use left.
  void release_leaf_uses(std::size_t offset);

  std::vector<Entry> entries_;
  std::vector<const GradientSlot*> leaf_uses_;  // the entries' inputs that are leaves, in recording order
  std::unordered_map<const GradientSlot*, HookedLeaf> hooked_leaves_;
  Tape* outer_tape_;
  bool is_running_backward_ = false;
};

/// Suspends recording on this thread for the rest of a scope. A Tape that is created inside that scope does record.
class NoGradGuard {
 public:
  NoGradGuard();
  ~NoGradGuard();
  NoGradGuard(const NoGradGuard&) = delete;
  NoGradGuard& operator=(const NoGradGuard&) = delete;

 private:
  Tape* suspended_tape_;
};

/// Whether an op on these inputs will be recorded, and so must save what its gradient needs.
bool is_recorded(std::initializer_list<Tensor> inputs);

/// An op ends with `return record_op({x, w}, y, [saved...](const Tensor& dy, const Grad& dx, const Grad& dw) {...});`
template <std::size_t N, class BackwardFunction>
Tensor record_op(const Tensor (&inputs)[N], const Tensor& output,
                 BackwardFunction backward) {  // NOLINT(*-avoid-c-arrays)
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    if (!is_recorded({inputs[I]...})) return output.detach();
    return Tape::get_recording_tape()->append(output, {inputs[I].get_grad_slot().get()...},
                                              [backward = std::move(backward), grads = std::array{Grad(inputs[I])...}](
                                                  const Tensor& dy) { backward(dy, grads[I]...); });
  }(std::make_index_sequence<N>{});
}

/// Returns the recorded `output`, and registers `recompute`, which recomputes it from tensors that its op already
/// saves.
Tensor mark_recomputable(const Tensor& output, TensorProvider recompute);

/// Saves an input's values for a backward closure. A recomputable input takes no memory until the closure runs.
TensorProvider save_for_backward(const Tensor& input);

/// Returns a leaf tensor that shares the storage of `values`. Its gradient accumulates in `grad_buffer`, or by default
/// in a new zero tensor.
Tensor set_requires_grad(const Tensor& values, const Tensor& grad_buffer = {});

/// Returns the gradient that backward passes have accumulated for a leaf tensor.
Tensor get_grad(const Tensor& leaf);

}  // namespace camfgp
