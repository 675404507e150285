#include "tests/emulator/watcher.h"

#include <span>

#include "tests/emulator/ptx.h"

namespace emulator {
namespace {

std::string Describe(const Actor& actor) {
  if (actor.block == Actor::kSeveral) return "other blocks";
  return (actor.thread == Actor::kSeveral ? "threads" : "thread " + std::to_string(actor.thread)) +
         " of block " + std::to_string(actor.block);
}

}  // namespace

void Watcher::CheckWriter(const Byte& byte, const Actor& later) const {
  if (byte.is_copying) throw Fault("race on " + name_ + " with a copy that nobody waited for");
  if (byte.writer.phase > 0 && !byte.writer.Precedes(later)) {
    throw Fault("race on " + name_ + " with a write by " + Describe(byte.writer));
  }
}

void Watcher::Read(uint64_t address, int bytes, const Actor& reader) {
  for (Byte& byte : std::span(At(address), bytes)) {
    CheckWriter(byte, reader);
    if (starts_unset_ && byte.writer.phase == 0) throw Fault("nobody has written that " + name_);
    Actor& readers = byte.readers;
    if (readers.phase == 0 || readers.Precedes(reader)) {
      readers = reader;
    } else {
      (readers.block == reader.block ? readers.thread : readers.block) = Actor::kSeveral;
    }
  }
}

void Watcher::ReadAsConstant(uint64_t address, int bytes) {
  Read(address, bytes, {Actor::kSeveral, Actor::kSeveral, 1});
}

void Watcher::Write(uint64_t address, int bytes, const Actor& writer) {
  for (Byte& byte : std::span(At(address), bytes)) {
    CheckWriter(byte, writer);
    if (byte.readers.phase > 0 && !byte.readers.Precedes(writer)) {
      throw Fault("race on " + name_ + " with a read by " + Describe(byte.readers));
    }
    byte.writer = writer;
  }
}

void Watcher::StartCopy(uint64_t address, int bytes, const Actor& writer) {
  Write(address, bytes, writer);
  for (Byte& byte : std::span(At(address), bytes)) byte.is_copying = true;
}

void Watcher::FinishCopy(uint64_t address, int bytes, const Actor& writer) {
  for (Byte& byte : std::span(At(address), bytes)) byte = {.writer = writer};
}

}  // namespace emulator
