// What ThreadSanitizer misreads because the packaged libraries were built without it.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_suppressions() {
  return
      // It does not see the count of references that orders a status's last read and its deletion.
      "race:absl::*::Status::Unref\n"
      "race:absl::*::StatusRep::Unref\n"
      // Nor the guard of the static table of messages that the first caller fills.
      "race:absl::*::base_internal::StrError\n"
      // Under it the headers read a member that the library's own messages lack.
      "race:TSanRead<google::protobuf::\n";
}
