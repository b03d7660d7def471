#include "camfgp/autograd/tape.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "camfgp/autograd/launch.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

thread_local Tape* current_tape = nullptr;

void expire_slot(GradientSlot& slot) {
  slot.is_expired = true;
  slot.recompute = slot.claim_parent_chunk = nullptr;
}

void zero_unwritten_chunks(GradientSlot& slot) {
  for (const Tensor& chunk : std::exchange(slot.unwritten_chunks, {})) {
    if (chunk) fill(chunk, 0);
  }
}

}  // namespace

Grad::Grad(const Tensor& input) : slot_(input.get_grad_slot()) {
  require(!slot_ || !slot_->is_expired,
          "{} is not on this tape: its tape has run backward or been destroyed; compute it again, or call detach()",
          input);
  require(!slot_ || slot_->is_leaf || slot_->version == input.get_version(),
          "{} was overwritten after its op was recorded, so its gradient would be wrong; compute a new tensor instead, "
          "as where() and concat() do",
          input);
}

void Grad::accumulate(const Tensor& term) const {
  if (!slot_) return;
  require(term.shape() == slot_->shape, "the gradient {} does not match the tensor's shape {}", term, slot_->shape);
  if (!slot_->grad && term.dtype() == slot_->dtype) {
    slot_->grad = term.detach();
    return;
  }
  const OutputTarget destination = get_output_target();
  destination.accumulate ? add_into(destination.tensor, term) : copy_into(destination.tensor, term);
}

OutputTarget Grad::get_output_target() const {
  zero_unwritten_chunks(*slot_);
  Tensor& grad = slot_->grad;
  const bool was_writable = std::exchange(slot_->is_writable, true);
  if (grad && (was_writable || (grad.has_unique_storage() && grad.is_contiguous()))) return {grad, true};
  // The first term may be shared with another slot, as it is between the two inputs of an addition.
  const Tensor shared_grad = std::exchange(grad, Tensor::empty(slot_->shape, slot_->dtype, *slot_->device));
  if (shared_grad) copy_into(grad, shared_grad);
  return {grad, static_cast<bool>(shared_grad)};
}

Tensor Grad::get_accumulator() const {
  const OutputTarget destination = get_output_target();
  if (!destination.accumulate) fill(destination.tensor, 0);
  return destination.tensor;
}

Tensor Grad::claim_chunk(Index index, Index chunk_count) const {
  std::vector<Tensor>& chunks = slot_->unwritten_chunks;
  if (!slot_->grad) {
    const Tensor grad = get_output_target().tensor;
    const Index chunk_size = grad.size(-1) / chunk_count;
    for (Index i = 0; i < chunk_count; ++i) chunks.push_back(view::slice(grad, -1, i * chunk_size, chunk_size));
  }
  return std::ssize(chunks) == chunk_count ? std::exchange(chunks[index], {}) : Tensor();
}

Tape::Tape() : outer_tape_(std::exchange(current_tape, this)) {}

Tape::~Tape() {
  for (const Entry& entry : entries_) expire_slot(*entry.output);
  current_tape = outer_tape_;
}

NoGradGuard::NoGradGuard() : suspended_tape_(std::exchange(current_tape, nullptr)) {}
NoGradGuard::~NoGradGuard() { current_tape = suspended_tape_; }

Tape* Tape::get_recording_tape() {
  return current_tape != nullptr && !current_tape->is_running_backward_ ? current_tape : nullptr;
}

Tensor Tape::append(const Tensor& output, std::initializer_list<const GradientSlot*> input_slots,
                    const BackwardFunction& backward) {
  auto slot = std::make_shared<GradientSlot>(GradientSlot{output.shape(), output.dtype(), &output.device()});
  slot->version = output.get_version();
  Entry entry{slot, {}, leaf_uses_.size()};
  for (Tensor& tensor : collect_tensor_copies([&] { entry.backward = backward; })) {
    const std::uint32_t version = tensor.get_version();
    entry.saved_tensors.push_back({std::move(tensor), version});
  }
  entries_.push_back(std::move(entry));
  for (const GradientSlot* input_slot : input_slots) {
    if (input_slot != nullptr && input_slot->is_leaf) leaf_uses_.push_back(input_slot);
  }
  for (Observer* observer : get_observers()) observer->on_tape_append(*slot);
  return output.with_grad_slot(std::move(slot));
}

void Tape::register_gradient_ready_hook(const Tensor& leaf, std::function<void()> hook) {
  require(leaf.get_grad_slot() && leaf.get_grad_slot()->is_leaf,
          "register_gradient_ready_hook: {} is not a leaf tensor", leaf);
  HookedLeaf& hooked_leaf = hooked_leaves_[leaf.get_grad_slot().get()];
  hooked_leaf.slot = leaf.get_grad_slot();
  hooked_leaf.hooks.push_back(std::move(hook));
}

void Tape::count_leaf_uses() {
  for (const GradientSlot* slot : leaf_uses_) {
    if (const auto match = hooked_leaves_.find(slot); match != hooked_leaves_.end()) ++match->second.pending_use_count;
  }
  for (const HookedLeaf& leaf : std::views::values(hooked_leaves_)) {
    if (leaf.pending_use_count > 0) continue;
    for (const auto& hook : leaf.hooks) hook();
  }
}

void Tape::release_leaf_uses(std::size_t offset) {
  for (; leaf_uses_.size() > offset; leaf_uses_.pop_back()) {
    const auto match = hooked_leaves_.find(leaf_uses_.back());
    if (match == hooked_leaves_.end() || --match->second.pending_use_count > 0) continue;
    for (const auto& hook : match->second.hooks) hook();
  }
}

void Tape::backward(const Tensor& loss) {
  require(loss && loss.numel() == 1, "backward: the loss must have one element, got {}", loss);
  backward(loss, fill(loss.new_empty(), 1));
}

void Tape::backward(const Tensor& output, const Tensor& gradient) {
  const auto& slot = output.get_grad_slot();
  const auto produces_output = [&](const Entry& entry) { return entry.output == slot; };
  require(slot && (slot->is_leaf || std::ranges::any_of(std::views::reverse(entries_), produces_output)),
          "backward: {} is not on this tape; compute it from tensors that require gradients while the tape is in "
          "scope, and call backward once",
          output);
  Grad(output).accumulate(gradient);
  is_running_backward_ = true;
  const auto finish = [this] {
    for (const Entry& entry : std::exchange(entries_, {})) expire_slot(*entry.output);
    leaf_uses_.clear();
    hooked_leaves_.clear();
    is_running_backward_ = false;
  };
  try {
    run_entries();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void Tape::run_entries() {
  // Only the overwritten tensors stay listed. They are found now, because a closure may rewrite what it recomputes.
  for (Entry& entry : entries_) {
    std::erase_if(entry.saved_tensors,
                  [](const SavedTensor& saved) { return saved.tensor.get_version() == saved.version; });
  }
  count_leaf_uses();
  while (!entries_.empty()) {
    // The entry is destroyed at the end of this iteration, which frees the tensors that its op saved.
    const Entry entry = std::move(entries_.back());
    entries_.pop_back();
    expire_slot(*entry.output);
    if (entry.output->grad) {
      if (!entry.saved_tensors.empty()) {
        throw_error(
            "backward: {} was overwritten after the op with output {}{} saved it for its gradient; write to it "
            "after backward(), or give the op a clone()",
            entry.saved_tensors[0].tensor, entry.output->dtype, entry.output->shape);
      }
      zero_unwritten_chunks(*entry.output);
      for (Observer* observer : get_observers()) observer->on_backward_step(entry.output.get());
      const Tensor dy = contiguous(std::exchange(entry.output->grad, {}));
      entry.backward(dy);
    }
    release_leaf_uses(entry.leaf_use_offset);
  }
  for (Observer* observer : get_observers()) observer->on_backward_step(nullptr);
}

bool is_recorded(std::initializer_list<Tensor> inputs) {
  return Tape::get_recording_tape() != nullptr &&
         std::ranges::any_of(inputs, [](const Tensor& input) { return input.get_grad_slot() != nullptr; });
}

Tensor mark_recomputable(const Tensor& output, TensorProvider recompute) {
  if (output.get_grad_slot()) output.get_grad_slot()->recompute = std::move(recompute);
  return output;
}

TensorProvider save_for_backward(const Tensor& input) {
  if (input.get_grad_slot() && input.get_grad_slot()->recompute) return input.get_grad_slot()->recompute;
  return [values = input.detach()] { return values; };
}

Tensor set_requires_grad(const Tensor& values, const Tensor& grad_buffer) {
  require(values && is_floating_point(values.dtype()), "set_requires_grad: {} must have a floating-point dtype",
          values);
  const Tensor grad = grad_buffer
                          ? grad_buffer
                          : Tensor::zeros(values.shape(), get_accumulation_dtype(values.dtype()), values.device());
  require(
      grad.shape() == values.shape() && grad.is_contiguous() && grad.dtype() == get_accumulation_dtype(values.dtype()),
      "set_requires_grad: grad_buffer {} cannot hold the gradient of {}", grad, values);
  return values.with_grad_slot(
      std::make_shared<GradientSlot>(GradientSlot{grad.shape(), grad.dtype(), &grad.device(), grad, true}));
}

Tensor get_grad(const Tensor& leaf) {
  require(leaf.get_grad_slot() && leaf.get_grad_slot()->is_leaf, "get_grad: {} was not created by set_requires_grad()",
          leaf);
  return leaf.get_grad_slot()->grad;
}

}  // namespace camfgp
