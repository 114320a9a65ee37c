#include "agent/control/session/runtime.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>

#include "agent/control/session/function_search.h"
#include "agent/control/session/symbol_lookup.h"
#include "agent/control/shared_state.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"
#include "agent/resident/clock.h"
#include "agent/resident/image.h"
#include "agent/sources/jvm_handles.h"
#include "safety/platform/libc.h"
#include "safety/platform/loaded_code.h"

namespace belay::control {
namespace {

// What the budget cannot see: this library's own pages, its threads' stacks, and the compressor.
constexpr size_t kUncountedBytes = size_t{2} << 20;

Address inside_libjvm(JavaVM* vm) { return Address::of(reinterpret_cast<void*>(vm->functions->GetEnv)); }

profile::Module file_of(const native::Module& module) {
  return {.path = module.path,
          .load_bias = module.load_bias,
          .header = module.header.value(),
          .inode = module.inode,
          .build_id = {module.build_id.begin(), module.build_id.begin() + module.build_id_size},
          .head = {module.head_hash, module.head_size}};
}

// A scan reads every module's headers, which brings back pages that spare copies of this library had let go.
void release_spare_copies(const native::ModuleTable& table) {
  const native::Module* own = table.find(Address::of(reinterpret_cast<void*>(&release_spare_copies)));
  if (own == nullptr) return;
  for (const native::Module& other : table.modules()) {
    const bool shares_our_pages = other.inode == own->inode && other.build_id == own->build_id;
    if (shares_our_pages && other.load_bias != own->load_bias)
      resident::release_touched_code(other.load_bias);
  }
}

std::string system_property(jvmtiEnv* jvmti, const char* name) {
  sources::JvmtiText value(jvmti);
  jvmti->GetSystemProperty(name, value.out());
  return std::string(value.view());
}

std::string describe_jvm(jvmtiEnv* jvmti) {
  return formatted("{} {}", system_property(jvmti, "java.vm.name"),
                   system_property(jvmti, "java.vm.version"));
}

Error refusal_of_jvm(jvmtiEnv* jvmti, const Error& cause) {
  return Error{formatted("Cannot profile {}: {}", describe_jvm(jvmti), cause.message)};
}

Status check_tables(JavaVM* jvm) {
  const Result<hotspot::Tables> tables = hotspot::Tables::read(open_libjvm(jvm));
  return tables ? check_layout(*tables) : tables.error();
}

}  // namespace

void* open_libjvm(JavaVM* vm) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(inside_libjvm(vm).value()), &library) == 0) return nullptr;
  return libc::open_loaded(library.dli_fname);
}

std::string describe(const Fault& fault) {
  if (fault.signal == 0) return formatted("no memory was left, or a check failed, in {}", fault.work);
  return formatted("{} in {}, at address {:#x}, from libbelay.so+{:#x}",
                   fault.signal == SIGBUS ? "SIGBUS" : "SIGSEGV", fault.work, fault.address.value(),
                   fault.pc.value() - resident::Image::own().bias);
}

Status require_guarded_faults(const resident::ResidentTable& resident) {
  const resident::Guard guard = resident.guard_faults();
  if (guard == resident::Guard::kJvmCrashing) return Error{"The JVM is crashing"};
  if (guard != resident::Guard::kDisplaced) return Ok{};
  return Error{"Other libraries keep replacing the handler for SIGSEGV, without which stacks cannot be read"};
}

Result<Runtime*> Runtime::create(const resident::ResidentTable& resident, const std::string& build,
                                 const MakeSources& make_sources) {
  JavaVMAttachArgs as{.version = JNI_VERSION_1_6, .name = const_cast<char*>("Belay")};
  JNIEnv* jni = nullptr;
  JavaVM* jvm = resident.vm();
  if (jvm != nullptr && jvm->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&jni), &as) != JNI_OK) {
    return Error{"The JVM does not accept the profiler's thread; its heap may be full"};
  }
  // Before the fault handler is installed, so that an unknown JVM keeps its own.
  if (const Status known = jvm != nullptr ? check_tables(jvm) : Ok{}; !known)
    return refusal_of_jvm(resident.jvmti(), known.error());
  set_c_library(c_library_code());
  if (Status guarded = require_guarded_faults(resident); !guarded) return guarded.error();
  Result<hotspot::Vm> vm = jvm != nullptr ? hotspot::Vm::read(open_libjvm(jvm)) : hotspot::Vm();
  if (!vm) return refusal_of_jvm(resident.jvmti(), vm.error());
  if (Status learnt = jvm != nullptr ? vm->learn_threads(jni) : Ok{}; !learnt)
    return refusal_of_jvm(resident.jvmti(), learnt.error());

  const Result<std::byte*> stacks = reserve_for_good(SideStacks::kBytes);
  if (!stacks) return Error{formatted("Cannot make stacks for sampling: {}", stacks.error().message)};

  memory_budget().take(kUncountedBytes);
  return new Runtime(resident, build, jni, *std::move(vm), *stacks, make_sources);
}

Runtime::Runtime(const resident::ResidentTable& resident, std::string build, JNIEnv* jni, hotspot::Vm vm,
                 std::byte* stacks, const MakeSources& make_sources)
    : build_(std::move(build)),
      vm_(std::move(vm)),
      mapper_(memory_budget()),
      stacks_(stacks),
      host_{.resident = resident,
            .jvmti = jni != nullptr ? resident.jvmti() : nullptr,
            .vm = vm_,
            .capture = capture_,
            .epochs = epochs_,
            .stacks = stacks_,
            .breaker = shared_state().breaker,
            .jni = jni,
            .budget = memory_budget(),
            .reclaimer = reclaimer_,
            .find_vm_symbols = [this](const auto& wanted) { return find_vm_symbols(wanted); },
            .locate_symbol = [this](const std::string& name) { return locate_symbol(name); },
            .find_functions = [this](std::string_view name) { return find_functions(name); }},
      search_{.budget = &memory_budget()},
      sources_(make_sources(host_)) {
  capture_.set_bell(shared_state().bell);
}

void Runtime::free_retired() {
  wait_for_readers(epochs_);
  reclaimer_.reclaim();
}

// Walks find a library that the table lacks in the loader's list, so only the first start has to wait.
void Runtime::scan_modules_soon() {
  modules_ == nullptr ? (void)scan_modules() : capture_.mark_modules_stale();
}

bool Runtime::scan_modules() {
  if (!host_.resident.faults_guarded()) return false;
  const auto read_debug_frames = [&](const native::ModuleTable& modules) {
    return modules.read_debug_frames(
        [&](const native::Module& module) { return profile::read_debug_frame(file_of(module), search_); });
  };
  auto table = native::ModuleTable::scan(modules_.get());
  if (!table) return false;
  release_spare_copies(*table);
  if (modules_ != nullptr && *table == *modules_) return read_debug_frames(*modules_);
  auto fresh = std::make_shared<native::ModuleTable>(*std::move(table));
  read_debug_frames(*fresh);
  capture_.publish(fresh.get());
  reclaimer_.retire(std::exchange(modules_, fresh));
  return true;
}

std::vector<sources::VmSymbol> Runtime::find_vm_symbols(
    const std::function<bool(std::string_view)>& wanted) const {
  const native::Module* libjvm =
      modules_ == nullptr || !has_jvm() ? nullptr : modules_->find(inside_libjvm(host_.resident.vm()));
  if (libjvm == nullptr) return {};
  std::vector<sources::VmSymbol> found;
  for (const profile::ElfSymbol& symbol : profile::find_symbols(file_of(*libjvm), wanted, search_)) {
    const Address address(libjvm->load_bias + symbol.address);
    found.push_back({.mangled_name = symbol.name,
                     .address = address,
                     .is_code = libjvm->code.contains(address),
                     .in_file = {Address(symbol.address), Address(symbol.address + symbol.size)}});
  }
  return found;
}

Result<Address> Runtime::locate_symbol(const std::string& name) {
  scan_modules();
  // The loader knows which malloc is in use, and which memcpy suits the processor. But it gives our hooks
  // too.
  const Address exported = Address::of(dlsym(RTLD_DEFAULT, name.c_str()));
  const native::Module* owner = modules_ != nullptr ? modules_->find(exported) : nullptr;
  if (exported && (owner == nullptr || !owner->path.starts_with("/memfd:libbelay"))) return exported;
  std::vector<profile::Module> files;
  if (modules_ != nullptr) std::ranges::transform(modules_->modules(), std::back_inserter(files), file_of);
  return look_up_symbol(name, files, search_);
}

Result<std::vector<AddressRange>> Runtime::find_functions(std::string_view name) {
  scan_modules();
  if (modules_ == nullptr) return Error{"the loaded libraries cannot be listed"};
  const auto find = [&](const native::Module& module, const std::function<bool(std::string_view)>& wanted) {
    return profile::find_symbols(file_of(module), wanted, search_);
  };
  return control::find_functions(*modules_, find, name);
}

uint64_t Runtime::own_cpu_ns() const {
  return resident::read_clock(CLOCK_THREAD_CPUTIME_ID) + host_.capture_ns.load(std::memory_order_relaxed);
}

std::optional<std::string> Runtime::debug_info_hint() const {
  constexpr std::string_view kFlag = "DebugNonSafepoints";
  if (!has_jvm() || shared_state().debug_info_since_launch.load() || vm_.flag<bool>("UseCompiler") == false)
    return std::nullopt;
  if (!hotspot::enable_debug_non_safepoints(vm_.tables())) {
    return "Inlined frames are blurred, because -XX:-DebugNonSafepoints is set.";
  }
  if (!vm_.flag_is_default(kFlag)) return std::nullopt;
  return "Inlined frames are blurred in code compiled before the first attach. For exact ones, start the JVM "
         "with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.";
}

profile::Info Runtime::begin_info(const std::string& service) const {
  const std::string command =
      has_jvm() ? system_property(host_.jvmti, "sun.java.command") : program_invocation_short_name;
  const auto words = pieces(command, ' ');
  return {.start_wall_ns = resident::read_clock(CLOCK_REALTIME),
          .start_monotonic_ns = resident::now(),
          .pid = static_cast<uint32_t>(getpid()),
          .jvm = has_jvm() ? describe_jvm(host_.jvmti) : "",
          .service = !service.empty() || words.empty() ? service : std::string(words.front()),
          .profiler = formatted("Belay {}", build_)};
}

}  // namespace belay::control
