#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "camfgp/pipeline/training/training_config.h"

namespace camfgp {

/// Any member of the training config.
using ConfigMember =
    std::variant<bool TrainingConfig::*, Index TrainingConfig::*, std::uint64_t TrainingConfig::*,
                 double TrainingConfig::*, std::string TrainingConfig::*, FrameRule TrainingConfig::*,
                 Rotations TrainingConfig::*, Sensor TrainingConfig::*, Architecture TrainingConfig::*>;

/// The members of the training config that a caller sets explicitly, as in `{{&TrainingConfig::seed, 1}}`.
/// They take precedence over the defaults and over a stored config.
class ConfigOverrides {
 public:
  struct Entry {
    template <class Value>
    Entry(Value TrainingConfig::* member, std::type_identity_t<Value> value)
        : member(member), value(std::move(value)) {}

    ConfigMember member;
    std::variant<bool, Index, std::uint64_t, double, std::string, FrameRule, Rotations, Sensor, Architecture> value;
  };

  ConfigOverrides() = default;
  ConfigOverrides(std::initializer_list<Entry> entries) : entries_(entries) {}

  template <class Value>
  void set(Value TrainingConfig::* member, std::type_identity_t<Value> value) {
    erase(member);
    entries_.emplace_back(member, std::move(value));
  }

  template <class Value>
  std::optional<Value> get(Value TrainingConfig::* member) const {
    for (const Entry& entry : entries_) {
      if (entry.member == ConfigMember(member)) return std::get<Value>(entry.value);
    }
    return std::nullopt;
  }

  void erase(ConfigMember member) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.member == member; });
  }

  /// Whether it sets a step count or a duration. Either replaces both.
  bool has_run_length() const { return get(&TrainingConfig::step_count) || get(&TrainingConfig::duration_seconds); }

  void apply_to(TrainingConfig& config) const {
    if (has_run_length()) {
      config.step_count = 0;
      config.duration_seconds = 0;
    }
    for (const Entry& entry : entries_) {
      std::visit([&]<class Value>(Value TrainingConfig::* member) { config.*member = std::get<Value>(entry.value); },
                 entry.member);
    }
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace camfgp
