// doctest's main, with test cases that can be skipped at run time (support/skip.h).
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <algorithm>
#include <string_view>

#include "support/skip.h"

namespace {

constexpr int kSkipExitStatus = 77;  // SKIP_RETURN_CODE in tests/CMakeLists.txt

unsigned selected_case_count = 0, skipped_case_count = 0;

class SkipReporter final : public doctest::ConsoleReporter {
 public:
  using ConsoleReporter::ConsoleReporter;

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    ConsoleReporter::test_case_end(stats);
    ++selected_case_count;
    const std::string reason = std::exchange(camfgp::skip_reason, {});
    if (reason.empty() || !stats.testCaseSuccess) return;
    ++skipped_case_count;
    s << "SKIPPED: " << tc->m_name << " (" << reason << ")\n";
  }

  /// The summary counts the cases that pass the filters as run, and the others as skipped.
  void test_run_end(const doctest::TestRunStats& stats) override {
    doctest::TestRunStats corrected_stats = stats;
    corrected_stats.numTestCasesPassingFilters -= skipped_case_count;
    ConsoleReporter::test_run_end(corrected_stats);
  }
};

REGISTER_REPORTER("console-with-skips", 0, SkipReporter);

}  // namespace

/// `--exact-name NAME` runs that one test case, and fails if it does not exist. Other arguments are doctest's.
int main(int argc, char** argv) {
  doctest::Context context(argc, argv);
  context.addFilter("reporters", "console-with-skips");
  const bool has_exact_name = argc > 2 && std::string_view(argv[1]) == "--exact-name";
  if (has_exact_name) {
    std::string pattern = argv[2];
    std::ranges::replace(pattern, ',', '?');  // doctest splits a filter at commas
    context.addFilter("test-case", pattern.c_str());
  }
  if (context.run() != 0 || (has_exact_name && selected_case_count == 0)) return EXIT_FAILURE;
  return skipped_case_count > 0 && skipped_case_count == selected_case_count ? kSkipExitStatus : EXIT_SUCCESS;
}
