// What harness.c shares with the code that starts it.
#ifndef KDYNO_CORE_CODEGEN_TESTING_HARNESS_H_
#define KDYNO_CORE_CODEGEN_TESTING_HARNESS_H_

enum { kMostArguments = 16 };

// The exit status of a kernel's process.
enum { kAborted = 1, kLeaked, kWrotePastTheEnd, kChangedAnInput, kUnsteady };

#endif  // KDYNO_CORE_CODEGEN_TESTING_HARNESS_H_
