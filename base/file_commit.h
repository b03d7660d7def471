#pragma once

#include <functional>
#include <utility>

#include "camfgp/base/files.h"

namespace camfgp {

/// While it is in scope, write_file on its thread passes the finished temporary file to `commit`, which must move it to
/// the target path or throw. This lets a caller inspect and label any writer's file before that file becomes visible.
class FileCommitScope {
 public:
  using Commit = std::function<void(const Path& temporary_path, const Path& target_path)>;

  explicit FileCommitScope(Commit commit) : commit_(std::move(commit)) { current_scope = this; }
  ~FileCommitScope() { current_scope = outer_scope_; }
  FileCommitScope(const FileCommitScope&) = delete;
  FileCommitScope& operator=(const FileCommitScope&) = delete;

  /// Calls the current scope's function, or rename_file if there is none. Files that the function itself writes are
  /// outside the scope.
  static void commit_file(const Path& temporary_path, const Path& target_path);

 private:
  static inline thread_local FileCommitScope* current_scope = nullptr;

  Commit commit_;
  FileCommitScope* outer_scope_ = current_scope;
};

/// Atomically replaces `target_path`.
void rename_file(const Path& temporary_path, const Path& target_path);

}  // namespace camfgp
