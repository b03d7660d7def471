#include "camfgp/autograd/index_selection.h"

#include "camfgp/autograd/launch.h"

namespace camfgp {

std::vector<IndexSelection> record_selections(const std::function<void()>& callback) {
  struct Recorder : Observer {
    std::vector<IndexSelection> selections;

    void on_launch_end(LaunchRecord& launch) override {
      if (launch.is_selection) selections.push_back({std::string(launch.name), launch.outputs[0].to(cpu())});
    }
  } recorder;
  callback();
  return std::move(recorder.selections);
}

void replay_selections(const std::vector<IndexSelection>& selections, const std::function<void()>& callback) {
  struct Replayer : Observer {
    std::span<const IndexSelection> remaining_selections;

    void on_launch_end(LaunchRecord& launch) override {
      if (!launch.is_selection) return;
      require(!remaining_selections.empty() && remaining_selections[0].kernel_name == launch.name,
              "replay: kernel {} does not match the next recorded index selection", launch.name);
      launch.outputs[0].copy_from(remaining_selections[0].indices);
      launch.is_selection_replaced = true;
      remaining_selections = remaining_selections.subspan(1);
    }
  } replayer;
  replayer.remaining_selections = selections;
  callback();
  require(replayer.remaining_selections.empty(), "replay: {} recorded index selections were not used",
          replayer.remaining_selections.size());
}

}  // namespace camfgp
