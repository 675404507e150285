#include "worker/cpu/loader/object_linker.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "llvm/ExecutionEngine/JITLink/ELF_aarch64.h"
#include "llvm/ExecutionEngine/JITLink/ELF_x86_64.h"
#include "llvm/ExecutionEngine/JITLink/JITLink.h"
#include "worker/cpu/loader/shared_library.h"

extern "C" void __register_frame(void* frames);  // NOLINT(*-identifier*): the unwinder's name.

namespace kdyno {
namespace {

namespace jitlink = llvm::jitlink;

// JITLink's generic functions would bring every architecture's code into the zygote.
#ifdef __aarch64__
constexpr auto& kReadObject = jitlink::createLinkGraphFromELFObject_aarch64;
constexpr auto& kLink = jitlink::link_ELF_aarch64;
#else
constexpr auto& kReadObject = jitlink::createLinkGraphFromELFObject_x86_64;
constexpr auto& kLink = jitlink::link_ELF_x86_64;
#endif

constexpr char kRemedy[] = "; build it as a shared library, with -shared -fPIC";

// An object whose addresses are known, and which waits for those of what it uses.
struct PendingLookup {
  jitlink::JITLinkContext::LookupMap wanted;
  std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> continuation;
};

struct LinkState {
  Symbols& symbols;
  // It also invalidates the instruction cache for the code that it maps, as AArch64 requires.
  jitlink::InProcessMemoryManager memory{static_cast<uint64_t>(getpagesize())};
  std::vector<PendingLookup> lookups;
  std::vector<std::span<void (*const)()>> constructors;
  std::vector<void*> unwind_tables;
  absl::Status status;
};

void RecordDefinitions(jitlink::LinkGraph& graph, LinkState& state) {
  for (const jitlink::Symbol* symbol : graph.defined_symbols()) {
    if (!symbol->hasName()) continue;
    state.symbols.Add({.name = (*symbol->getName()).str(),
                       .address = symbol->getAddress().toPtr<void*>(),
                       .size = symbol->getSize(),
                       .is_function = symbol->isCallable(),
                       .is_global = symbol->getScope() != jitlink::Scope::Local});
  }
  for (const jitlink::Section& section : graph.sections()) {
    const jitlink::SectionRange range(section);
    if (range.empty()) continue;
    if (section.getName().starts_with(".init_array")) {
      state.constructors.emplace_back(range.getStart().toPtr<void (*const*)()>(),
                                      range.getSize() / sizeof(void*));
    } else if (section.getName() == ".eh_frame") {
      state.unwind_tables.push_back(range.getStart().toPtr<void*>());
    }
  }
}

// JITLink would keep only what has a symbol, and no constructor table has one.
llvm::Error KeepLoadedBlocks(jitlink::LinkGraph& graph) {
  for (jitlink::Block* block : graph.blocks()) {
    if (block->getSection().getName().starts_with(".init_array")) {
      graph.addAnonymousSymbol(*block, 0, 0, /*IsCallable=*/false, /*IsLive=*/true);
    }
  }
  return jitlink::markAllSymbolsLive(graph);
}

class LinkContext : public jitlink::JITLinkContext {
 public:
  explicit LinkContext(LinkState& state) : JITLinkContext(nullptr), state_(state) {}

  jitlink::JITLinkMemoryManager& getMemoryManager() override { return state_.memory; }

  jitlink::LinkGraphPassFunction getMarkLivePass(const llvm::Triple&) const override {
    return KeepLoadedBlocks;
  }

  llvm::Error notifyResolved(jitlink::LinkGraph& graph) override {
    RecordDefinitions(graph, state_);
    return llvm::Error::success();
  }

  void lookup(const LookupMap& wanted,
              std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> continuation) override {
    state_.lookups.push_back({wanted, std::move(continuation)});
  }

  void notifyFinalized(jitlink::JITLinkMemoryManager::FinalizedAlloc memory) override {
    memory.release();
  }

  void notifyFailed(llvm::Error error) override {
    state_.status.Update(absl::InvalidArgumentError(
        "cannot link the object: " + llvm::toString(std::move(error)) + kRemedy));
  }

 private:
  LinkState& state_;
};

void* Resolve(const std::string& name, const Symbols& symbols) {
  if (void* address = symbols.FindGlobal(name)) return address;
  // A static linker supplies these two. The first is only a token, but must be within 2 GiB.
  if (name == "__dso_handle" && !symbols.all().empty()) return symbols.all().front().address;
  if (name == "atexit") return reinterpret_cast<void*>(&std::atexit);
  return dlsym(RTLD_DEFAULT, name.c_str());
}

absl::Status Answer(PendingLookup& lookup, LinkState& state) {
  jitlink::AsyncLookupResult found;
  for (const auto& [name, need] : lookup.wanted) {
    void* address = Resolve((*name).str(), state.symbols);
    if (address == nullptr && need == jitlink::SymbolLookupFlags::RequiredSymbol) {
      return UndefinedSymbolError(*name);
    }
    if (address != nullptr)
      found[name] = {llvm::orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
  }
  lookup.continuation->run(std::move(found));
  return state.status;
}

absl::Status StartLink(std::string_view object,
                       const std::shared_ptr<llvm::orc::SymbolStringPool>& names,
                       LinkState& state) {
  auto graph = kReadObject({object, "the object"}, names);
  if (!graph)
    return absl::InvalidArgumentError(
        "cannot read the object: " + llvm::toString(graph.takeError()) + kRemedy);
  for (const jitlink::Section& section : (*graph)->sections()) {
    if (section.getName().starts_with(".tbss") || section.getName().starts_with(".tdata")) {
      return absl::InvalidArgumentError(std::string("an object cannot have thread-local storage") +
                                        kRemedy);
    }
  }
  kLink(std::move(*graph), std::make_unique<LinkContext>(state));
  return state.status;
}

}  // namespace

absl::Status LinkObjects(std::span<const std::string_view> objects, Symbols& symbols) {
  // Never freed: the code stays in use, and a link that fails is left where it stopped.
  LinkState& state = *new LinkState{.symbols = symbols};
  const auto names = std::make_shared<llvm::orc::SymbolStringPool>();
  // Every object gets its addresses before any is answered, so that their order does not matter.
  for (const std::string_view object : objects)
    KDYNO_RETURN_IF_ERROR(StartLink(object, names, state));
  for (PendingLookup& lookup : state.lookups) KDYNO_RETURN_IF_ERROR(Answer(lookup, state));

  for (void* table : state.unwind_tables) __register_frame(table);
  for (const auto& table : state.constructors) {
    for (const auto constructor : table) constructor();
  }
  return absl::OkStatus();
}

}  // namespace kdyno
