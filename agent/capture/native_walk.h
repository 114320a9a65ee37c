#pragma once

// Walks native frames until it meets the JVM's generated code or the thread's root. Signal-safe.

#include <sys/auxv.h>

#include <optional>

#include "agent/capture/frame_writer.h"
#include "agent/hotspot/walk/lookahead.h"
#include "agent/native/sleeping.h"
#include "safety/platform/libc.h"

namespace belay::capture {

// Where a walk is.
struct Position {
  machine::Cursor registers;
  bool interrupted = false;  // The pc is the next instruction to run, and not a return address.
};

template <MemoryPolicy Memory>
class NativeWalk {
 public:
  enum class End : uint8_t { kGeneratedCode, kRoot, kRefused, kBroken };

  NativeWalk(Memory& memory, AddressRange code_cache, const native::ModuleTable* modules,
             const Dictionary& cache, const Pin& pin, FrameWriter<Memory>& writer)
      : memory_(memory),
        code_cache_(code_cache),
        modules_(modules),
        cache_(cache),
        pin_(pin),
        writer_(writer) {}

  [[gnu::noinline]] End run(Position& at) {
    native::Image fresh;
    const End end = run(at, fresh);
    module_ = nullptr;
    return end;
  }

  record::Break failure() const { return failure_; }
  // Whether the worker should look at the modules again.
  bool met_unknown_code() const { return met_unknown_code_; }

 private:
  static constexpr uint64_t kRuleKey = UINT64_MAX;  // No compile id is this.

  // `fresh` is room for a library that the table lacks.
  End run(Position& at, native::Image& fresh) {
    // The writer refuses frames before this bound is reached.
    for (int count = 0; count <= UINT16_MAX; ++count) {
      if (code_cache_.contains(at.registers.pc)) return End::kGeneratedCode;
      const Address pc = at.registers.pc - (at.interrupted ? 0 : 1);
      if (module_ == nullptr || !module_->code.contains(pc)) {
        if (const auto end = enter_module(pc, fresh)) return *end;
      }
      const auto address = static_cast<uint32_t>(pc.value() - module_->load_bias);
      if (!writer_.add({record::FrameKind::kNative, module_id_, address})) return End::kRefused;
      if (const auto end = step(pc, at)) return *end;
    }
    return broken(record::Break::kBadNativeFrame);
  }

  End broken(record::Break reason) {
    failure_ = reason;
    return End::kBroken;
  }

  const native::Module* module_at(Address pc) const {
    return modules_ != nullptr ? modules_->find(pc) : nullptr;
  }

  std::optional<AddressRange> find_listed(Address pc, native::Image& image) {
    return modules_ != nullptr ? native::find_listed(memory_, modules_->first_link(), pc, image)
                               : std::nullopt;
  }

  [[gnu::noinline]] std::optional<End> enter_module(Address pc, native::Image& fresh) {
    const native::Module* known = module_at(pc);
    const bool loaded = known != nullptr && native::still_loaded(memory_, *known);
    // The table is as old as the last scan. Only the loader's list has a library from its first instruction,
    // and can tell two copies of one apart.
    if (!loaded || !known->link) {
      const auto path = find_listed(pc, fresh);
      if (path || !loaded) met_unknown_code_ = true;
      if (!path && !loaded) return broken(record::Break::kUnknownCode);
      if (path && (known == nullptr || known->identity != fresh.identity))
        return enter(fresh, writer_.names().of_image(fresh, *path));
    }
    return enter(*known, writer_.names().of_module(*known));
  }

  std::optional<End> enter(const native::Image& image, const typename Names<Memory>::Id& id) {
    if (!id) return broken(id.error());
    module_ = &image;
    module_id_ = *id;
    return std::nullopt;
  }

  std::optional<End> step(Address pc, Position& at) {
    const auto rule = rule_at(pc, at.interrupted);
    if (!rule && (libc::lacks_unwind_tables(pc) || is_vdso_without_tables())) return step_by_code(at);
    if (!rule && rule.error() == native::Failure::kNoFde) {
      if (module_->debug_frame != nullptr && module_->debug_frame->ask()) met_unknown_code_ = true;
      if (at.interrupted && step_out_of_leaf(at)) return std::nullopt;
    }
    if (!rule) return broken(break_of(rule.error()));
    if (rule->root()) return End::kRoot;
    if (!at.registers.fp && rule->cfa_base == native::Base::kFp)
      at.registers.fp = recover_fp(pc, at.registers.sp);
    if (at.interrupted && modules_ != nullptr)
      native::add_return_address(memory_, *modules_, *rule, at.registers);
    const auto caller = native::step(memory_, *rule, at.registers);
    if (!caller) return broken(break_of(caller.error()));
    at = {*caller, rule->signal_frame};
    return std::nullopt;
  }

  // As arm64's has been since Linux 5.8.
  bool is_vdso_without_tables() const {
    return !module_->eh_frame_hdr && module_->header == Address(getauxval(AT_SYSINFO_EHDR));
  }

  // The JVM's copy routines are assembly with no unwind tables, and push nothing.
  bool step_out_of_leaf(Position& at) {
    // A return address in a register is good whatever has been pushed, so there only the code can tell.
    if (native::cpu::kHasLinkRegister) return !step_by_code(at);
    const auto caller = native::step(memory_, native::leaf_rule(), at.registers);
    if (!caller || !is_return_address(caller->pc)) return false;
    at = {*caller, false};
    return true;
  }

  // Every thread starts in the C library, and most sleep there or ask it the time.
  std::optional<End> step_by_code(Position& at) {
    using hotspot::cpu::Route;
    if (!at.interrupted && libc::is_root(at.registers.pc)) return End::kRoot;
    for (const Route route : {Route::kStraight, Route::kForward, Route::kMixed}) {
      const machine::Cursor caller = follow_to_return(at, route);
      if (!caller.pc || !is_return_address(caller.pc)) continue;
      at = {caller, false};
      return std::nullopt;
    }
    return broken(record::Break::kNoUnwindRule);
  }

  // The pc is zero unless the route reaches a return.
  [[gnu::noinline]] machine::Cursor follow_to_return(const Position& at, hotspot::cpu::Route route) {
    namespace cpu = hotspot::cpu;
    constexpr int kMostInstructions = 1024;
    constexpr int64_t kLargestFrame = 16384;
    const Address sp = at.registers.sp;
    hotspot::Reader<Memory&> read(memory_);
    cpu::Lookahead<Memory&> ahead(read, {sp - kLargestFrame, sp + kLargestFrame},
                                  cpu::Registers(at.registers));
    bool passed_call = !at.interrupted;
    const cpu::Exit exit = ahead.follow(at.registers.pc,
                                        {.code = module_->code,
                                         .route = route,
                                         .most_instructions = kMostInstructions,
                                         .quiet_instructions = kMostInstructions},
                                        [&](Address /*return_address*/) { return !(passed_call = true); });
    const machine::Cursor caller = ahead.after_return();
    // After a call that never returns comes another function, whose return is a word out of step.
    const bool strayed = passed_call && caller.sp.value() % cpu::kFrameAlignment != 0;
    const bool leaves = exit == cpu::Exit::kReturn || exit == cpu::Exit::kJumpMemory;
    return leaves && !strayed && caller.sp >= sp ? caller : machine::Cursor{};
  }

  // The kernel does not tell a sleeping thread's fp, and the C library may not have saved it.
  [[gnu::noinline]] Address recover_fp(Address pc, Address sp) {
    const auto fde = native::find_fde(memory_, *module_, pc);
    hotspot::Reader<Memory&> read(memory_);
    const auto distance = fde ? hotspot::cpu::native_fp_above_sp(read, {fde->first_pc, pc}) : std::nullopt;
    if (!distance) return {};
    const Address fp = sp + *distance;
    return is_return_address(hotspot::cpu::saved_pc(fp.word(hotspot::cpu::kCallerSpSlot), read.words()))
               ? fp
               : Address();
  }

  [[gnu::noinline]] bool is_return_address(Address pc) {
    native::Image image;
    hotspot::Reader<Memory&> read(memory_);
    return (module_at(pc) != nullptr || code_cache_.contains(pc) || find_listed(pc, image)) &&
           hotspot::cpu::follows_call(read, pc);
  }

  [[gnu::noinline]] Result<native::Rule, native::Failure> rule_at(Address pc, bool interrupted) {
    const Dictionary::Key key = {pc.value(), module_->identity, kRuleKey};
    native::Rule cached;
    if (const auto id = cache_.find(pin_, key);
        id && cache_.read(pin_, *id, std::as_writable_bytes(std::span(&cached, 1)))) {
      return cached;
    }
    const auto rule = native::find_rule(memory_, *module_, pc);
    // Interrupted pcs are many, and must leave room for call sites.
    constexpr size_t kPercentForInterrupted = 25;
    if (rule && (!interrupted || cache_.percent_full(pin_) < kPercentForInterrupted)) {
      static_cast<void>(cache_.intern(pin_, key, std::as_bytes(std::span(&*rule, 1))));
    }
    return rule;
  }

  static record::Break break_of(native::Failure failure) {
    switch (failure) {
      case native::Failure::kUnreadable:
        return record::Break::kUnreadable;
      case native::Failure::kNoFde:
      case native::Failure::kBadTable:
      case native::Failure::kUnsupported:
        return record::Break::kNoUnwindRule;
      default:
        return record::Break::kBadNativeFrame;
    }
  }

  Memory& memory_;
  AddressRange code_cache_;
  const native::ModuleTable* modules_;
  const Dictionary& cache_;
  const Pin& pin_;
  FrameWriter<Memory>& writer_;
  const native::Image* module_ = nullptr;
  Dictionary::Id module_id_ = 0;
  record::Break failure_ = record::Break::kBadNativeFrame;
  bool met_unknown_code_ = false;
};

}  // namespace belay::capture
