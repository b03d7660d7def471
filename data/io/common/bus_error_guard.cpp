#include "camfgp/data/io/common/bus_error_guard.h"

#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace camfgp {

/// A signal handler cannot take a lock, so the slots form a list that only grows. A free slot has a size of 0.
struct BusErrorGuard::Slot {
  std::atomic<const char*> data;
  std::atomic<std::size_t> size;
  std::atomic<bool> has_faulted;
  Slot* next = nullptr;
};

namespace {

/// Held while a slot is claimed.
std::mutex slot_mutex;
std::atomic<BusErrorGuard::Slot*> first_slot;
struct sigaction previous_action;

void handle_bus_error(int signal_number, siginfo_t* info, void* /*context*/) {
  const bool is_fault = info->si_code > 0;
  for (BusErrorGuard::Slot* slot = first_slot; is_fault && slot != nullptr; slot = slot->next) {
    const std::size_t size = slot->size;
    const char* data = slot->data;
    const auto offset = reinterpret_cast<std::uintptr_t>(info->si_addr) - reinterpret_cast<std::uintptr_t>(data);
    if (offset >= size || size != slot->size) continue;
    slot->has_faulted = true;
    if (mmap(const_cast<char*>(data), size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
      return;
  }
  // A faulting instruction is repeated on return, and then raises the signal again.
  sigaction(signal_number, &previous_action, nullptr);
  if (!is_fault) raise(signal_number);
}

}  // namespace

BusErrorGuard::BusErrorGuard(std::string_view mapping) {
  const std::lock_guard lock(slot_mutex);
  if (first_slot == nullptr) {
    struct sigaction action{};
    action.sa_sigaction = handle_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &previous_action);
  }
  slot_ = first_slot;
  while (slot_ != nullptr && slot_->size != 0) slot_ = slot_->next;
  if (slot_ == nullptr) first_slot = slot_ = new Slot{.next = first_slot};
  slot_->has_faulted = false;
  slot_->data = mapping.data();
  slot_->size = mapping.size();
}

BusErrorGuard::~BusErrorGuard() { slot_->size = 0; }

bool BusErrorGuard::has_faulted() const { return slot_->has_faulted; }

}  // namespace camfgp
