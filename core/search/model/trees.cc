#include "core/search/model/trees.h"

#include <dlfcn.h>

#include <cmath>

#include "core/base/status_macros.h"
#include "xgboost/c_api.h"

namespace kdyno::search {
namespace {

constexpr char kLibrary[] = "libxgboost.so.3";

// Few rows, and noisy ones: shallow trees, each of which sees some of the features.
constexpr int kRounds = 40;
constexpr std::pair<const char*, const char*> kParameters[] = {
    {"nthread", "1"},
    {"objective", "reg:squarederror"},
    {"tree_method", "exact"},
    {"max_depth", "4"},
    {"eta", "0.15"},
    {"lambda", "1"},
    {"min_child_weight", "0"},
    {"colsample_bytree", "0.5"},
    {"seed", "1"},
    {"seed_per_iteration", "true"},
};

#define KDYNO_XGBOOST_FUNCTIONS(X) \
  X(XGBGetLastError)               \
  X(XGBSetGlobalConfig)            \
  X(XGDMatrixCreateFromMat)        \
  X(XGDMatrixSetFloatInfo)         \
  X(XGDMatrixFree)                 \
  X(XGBoosterCreate)               \
  X(XGBoosterSetParam)             \
  X(XGBoosterUpdateOneIter)        \
  X(XGBoosterPredictFromDMatrix)   \
  X(XGBoosterFree)

struct Api {
  absl::Status Check(int code) const {
    if (code == 0) return absl::OkStatus();
    return absl::InternalError(absl::StrCat("XGBoost: ", XGBGetLastError()));
  }

#define KDYNO_DECLARE(name) decltype(&::name) name;
  KDYNO_XGBOOST_FUNCTIONS(KDYNO_DECLARE)
};

absl::StatusOr<Api> Open() {
  void* library = dlopen(kLibrary, RTLD_LAZY);
  if (library == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot open ", kLibrary, ", which the cost model needs: ", dlerror()));
  }
  Api api = {};
#define KDYNO_FIND(name)                                                           \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name));          \
  if (api.name == nullptr) {                                                       \
    return absl::FailedPreconditionError(absl::StrCat(kLibrary, " lacks " #name)); \
  }
  KDYNO_XGBOOST_FUNCTIONS(KDYNO_FIND)
  return api;
}

absl::StatusOr<const Api*> Library() {
  static const auto* const api = new absl::StatusOr<Api>(Open());
  KDYNO_RETURN_IF_ERROR(api->status());
  // These settings are each thread's own.
  KDYNO_RETURN_IF_ERROR(
      (*api)->Check((*api)->XGBSetGlobalConfig(R"({"verbosity": 0, "nthread": 1})")));
  return &**api;
}

using Handle = std::unique_ptr<void, int (*)(void*)>;

absl::StatusOr<Handle> MatrixOf(const Api& api, std::span<const Features> rows) {
  DMatrixHandle matrix = nullptr;
  KDYNO_RETURN_IF_ERROR(
      api.Check(api.XGDMatrixCreateFromMat(reinterpret_cast<const float*>(rows.data()), rows.size(),
                                           sizeof(Features) / sizeof(float), NAN, &matrix)));
  return Handle(matrix, api.XGDMatrixFree);
}

}  // namespace

absl::StatusOr<Trees> Trees::Fit(std::span<const Features> rows, std::span<const float> labels,
                                 std::span<const float> weights) {
  KDYNO_ASSIGN_OR_RETURN(const Api* api, Library());
  KDYNO_ASSIGN_OR_RETURN(const Handle owned_matrix, MatrixOf(*api, rows));
  DMatrixHandle matrix = owned_matrix.get();
  for (const auto& [field, values] : {std::pair("label", labels), std::pair("weight", weights)}) {
    KDYNO_RETURN_IF_ERROR(
        api->Check(api->XGDMatrixSetFloatInfo(matrix, field, values.data(), values.size())));
  }
  BoosterHandle booster = nullptr;
  KDYNO_RETURN_IF_ERROR(api->Check(api->XGBoosterCreate(&matrix, 1, &booster)));
  Trees trees(Handle(booster, api->XGBoosterFree));
  for (const auto& [name, value] : kParameters) {
    KDYNO_RETURN_IF_ERROR(api->Check(api->XGBoosterSetParam(booster, name, value)));
  }
  for (int round = 0; round < kRounds; ++round) {
    KDYNO_RETURN_IF_ERROR(api->Check(api->XGBoosterUpdateOneIter(booster, round, matrix)));
  }
  return trees;
}

absl::StatusOr<std::vector<float>> Trees::Predict(std::span<const Features> rows) const {
  if (rows.empty()) return std::vector<float>();
  KDYNO_ASSIGN_OR_RETURN(const Api* api, Library());
  KDYNO_ASSIGN_OR_RETURN(const Handle matrix, MatrixOf(*api, rows));
  constexpr char kAllTrees[] = R"({"type": 0, "training": false, "strict_shape": false,
                                   "iteration_begin": 0, "iteration_end": 0})";
  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* values = nullptr;
  KDYNO_RETURN_IF_ERROR(api->Check(api->XGBoosterPredictFromDMatrix(
      booster_.get(), matrix.get(), kAllTrees, &shape, &dimensions, &values)));
  return std::vector<float>(values, values + rows.size());
}

}  // namespace kdyno::search
