#ifndef KDYNO_TESTS_CUDA_DOUBLE_TWIN_THREAD_H_
#define KDYNO_TESTS_CUDA_DOUBLE_TWIN_THREAD_H_

// The thread that a kernel's twin is running as.
struct TwinThread {
  struct Index {
    unsigned x, y, z;
  };

  Index thread, block, block_size, grid_size;
  void* dynamic_shared;
  double slept_ns;
};

#endif  // KDYNO_TESTS_CUDA_DOUBLE_TWIN_THREAD_H_
