#include "agent/hotspot/layout.h"

#include <algorithm>
#include <string>

#include "agent/hotspot/defaults/layout.h"
#include "agent/hotspot/flags.h"
#include "agent/hotspot/reader.h"
#include "agent/hotspot/tables.h"
#include "safety/platform/machine.h"

namespace belay::hotspot {
namespace {

class LayoutReader {
 public:
  explicit LayoutReader(const Tables& tables) : tables_(tables) {}

  // This looks only at the tables, which may be another process's.
  Status read_rows() {
    address({"Abstract_VM_Version::_vm_major_version"});
    layout_.java_version = tables_.java_version();
    read_blobs();
    read_nmethods();
    read_methods();
    read_threads();
    read_monitors();
    layout_.compiler = {optional_field({"CompilerThread::_env"}), optional_field({"ciEnv::_task"}),
                        optional_field({"CompileTask::_method"})};
    read_code_cache();
    if (!missing_.empty()) return Error{"this JVM is not supported: its tables lack " + missing_};
    return Ok{};
  }

  Result<Layout> read() {
    if (const Status complete = read_rows(); !complete) return complete.error();
    measure_guard();
    find_code();
    if (read_.failed() || !layout_.code.call_stub_return) return Error{"the JVM's code cache is not set up"};
    return layout_;
  }

 private:
  using Names = Tables::Names;

  // The way to the generated code.
  struct CodeRows {
    Address call_stub_return, interpreter;
    int stub_buffer, buffer_limit;
    Address heaps;                           // On JDK 8, the only one.
    int heap_count = kAbsent, heap_array;    // Absent there.
    int memory, segment_map, segment_shift;  // In a CodeHeap.
    int low, high, high_boundary;            // In a VirtualSpace.
  };

  template <typename T>
  T required(std::optional<T> row, Names names) {
    if (!row && missing_.empty()) missing_ = *names.begin();
    return row.value_or(T{});
  }
  int field(Names names) { return required(tables_.offset(names), names); }
  int optional_field(Names names) const { return tables_.offset(names).value_or(kAbsent); }
  int size(Names names) { return required(tables_.size(names), names); }
  int constant(Names names) { return required(tables_.constant(names), names); }
  Address address(Names names) { return required(tables_.address(names), names); }
  BlobAddress pointer_or_offset(Names pointer, Names offset) {
    const auto found = tables_.offset(pointer);
    return found ? BlobAddress{.pointer = *found} : BlobAddress{.offset = field(offset)};
  }

  void read_blobs() {
    layout_.blob = {.name = field({"CodeBlob::_name"}),
                    .size = field({"CodeBlob::_size"}),
                    .frame_words = field({"CodeBlob::_frame_size"}),
                    .frame_complete = field({"CodeBlob::_frame_complete_offset"}),
                    .code = pointer_or_offset({"CodeBlob::_code_begin"}, {"CodeBlob::_code_offset"}),
                    .upcall_frame_data = optional_field({"UpcallStub::_frame_data_offset"}),
                    .upcall_anchor = optional_field({"UpcallStub::FrameData::jfa"})};
    // These have no rows for it. The stub's own fields are its receiver and then that offset.
    if (layout_.java_version == 22 || layout_.java_version == 23) {
      layout_.blob.upcall_frame_data = size({"RuntimeBlob"}) + kWordSize;
      layout_.blob.upcall_anchor = 0;
    }
  }

  void read_nmethods() {
    const int immutable = optional_field({"nmethod::_immutable_data"});
    const bool data_is_apart = immutable != kAbsent;
    const BlobAddress deopt_handler =
        pointer_or_offset({"CompiledMethod::_deopt_handler_begin"},
                          {"nmethod::_deopt_handler_entry_offset", "nmethod::_deopt_handler_offset",
                           "nmethod::_deoptimize_offset"});
    layout_.nmethod = {
        .method = field({"nmethod::_method", "CompiledMethod::_method"}),
        .compile_id = field({"nmethod::_compile_id"}),
        .level = field({"nmethod::_comp_level"}),
        .original_pc = field({"nmethod::_orig_pc_offset"}),
        .stubs = field({"nmethod::_stub_offset"}),
        .handlers = field({"nmethod::_exception_offset"}),
        .descriptors = {immutable, field({"nmethod::_scopes_pcs_offset"})},
        .descriptors_end = {immutable, field({data_is_apart ? "nmethod::_scopes_data_offset"
                                                            : "nmethod::_dependencies_offset"})},
        .scopes = data_is_apart ? BlobAddress{immutable, field({"nmethod::_scopes_data_offset"})}
                                : pointer_or_offset({"CompiledMethod::_scopes_data_begin"},
                                                    {"nmethod::_scopes_data_offset"}),
        .deopt_handler = deopt_handler,
        .method_handle_deopt_handler =
            tables_.offset({"nmethod::_deopt_handler_entry_offset"})
                ? deopt_handler
                : pointer_or_offset({"CompiledMethod::_deopt_mh_handler_begin"},
                                    {"nmethod::_deopt_mh_handler_offset", "nmethod::_deoptimize_mh_offset"}),
        .descriptor_size = size({"PcDesc"}),
        .descriptor_pc = field({"PcDesc::_pc_offset"}),
        .descriptor_scope = field({"PcDesc::_scope_decode_offset"}),
        .reference_maps = field({"CodeBlob::_oop_maps"}),
        .reference_map_count = field({"ImmutableOopMapSet::_count", "OopMapSet::_om_count"})};
    read_metadata(data_is_apart);
  }

  // It comes before the scopes up to JDK 22, ends the blob on 23 and 24, and is outside the blob from 25.
  void read_metadata(bool scopes_are_apart) {
    Layout::Nmethod& nmethod = layout_.nmethod;
    if (const auto outside = tables_.offset({"CodeBlob::_mutable_data"})) {
      nmethod.metadata = {*outside, field({"CodeBlob::_relocation_size"})};
      nmethod.metadata_end = {*outside, field({"CodeBlob::_mutable_data_size"})};
    } else if (scopes_are_apart) {
      nmethod.metadata = {.offset = field({"CodeBlob::_data_offset"})};
      nmethod.metadata_skip = field({"nmethod::_metadata_offset"});
      nmethod.metadata_end = {.offset = layout_.blob.size};
    } else {
      nmethod.metadata = {.offset = field({"nmethod::_metadata_offset"})};
      nmethod.metadata_end = nmethod.scopes;
    }
  }

  void read_methods() {
    layout_.method = {.const_method = field({"Method::_constMethod"}),
                      .access_flags = field({"Method::_access_flags"}),
                      .code = field({"Method::_code"}),
                      .size = size({"Method"})};
    layout_.const_method = {.pool = field({"ConstMethod::_constants"}),
                            .words = field({"ConstMethod::_constMethod_size"}),
                            .flags = field({"ConstMethod::_flags._flags", "ConstMethod::_flags"}),
                            .code_size = field({"ConstMethod::_code_size"}),
                            .name_index = field({"ConstMethod::_name_index"}),
                            .signature_index = field({"ConstMethod::_signature_index"}),
                            .size = size({"ConstMethod"}),
                            .has_lines_mask = constant({"ConstMethodFlags::_misc_has_linenumber_table",
                                                        "ConstMethod::_has_linenumber_table"})};
    layout_.pool = {.holder = field({"ConstantPool::_pool_holder"}),
                    .cache = field({"ConstantPool::_cache"}),
                    .length = field({"ConstantPool::_length"}),
                    .size = size({"ConstantPool"}),
                    .source_file_index = optional_field({"ConstantPool::_source_file_name_index"})};
    layout_.klass = {.name = field({"Klass::_name"}),
                     .source_file_index = layout_.pool.source_file_index == kAbsent
                                              ? field({"InstanceKlass::_source_file_name_index"})
                                              : kAbsent};
    layout_.symbol = {.length = field({"Symbol::_length"}), .body = field({"Symbol::_body"})};
  }

  void read_threads() {
    layout_.anchor = {
        .sp = field({"JavaFrameAnchor::_last_Java_sp"}),
        .pc = field({"JavaFrameAnchor::_last_Java_pc"}),
        .fp = field({"JavaFrameAnchor::_last_Java_fp"}),
        .in_call_wrapper = field({"JavaCallWrapper::_anchor"}),
        .call_wrapper_slot = static_cast<int>(
            tables_.constant({"frame::entry_frame_call_wrapper_offset"}).value_or(cpu::kCallWrapperSlot))};
    layout_.thread = {.anchor = field({"JavaThread::_anchor"}),
                      .state = field({"JavaThread::_thread_state"}),
                      .stack_base = field({"JavaThread::_stack_base", "Thread::_stack_base"}),
                      .stack_size = field({"JavaThread::_stack_size", "Thread::_stack_size"}),
                      .deoptimized_frames = field({"JavaThread::_vframe_array_head"}),
                      .poll_pc = field({"JavaThread::_saved_exception_pc"}),
                      .os_thread = field({"Thread::_osthread", "JavaThread::_osthread"}),
                      .kernel_id = field({"OSThread::_thread_id"})};

    const Names root = {"ThreadsSMRSupport::_java_thread_list", "Threads::_thread_list"};
    const bool is_array = tables_.address({*root.begin()}).has_value();
    layout_.thread_list = {.root = address(root),
                           .next = is_array ? kAbsent : field({"JavaThread::_next"}),
                           .length = is_array ? field({"ThreadsList::_length"}) : kAbsent,
                           .array = is_array ? field({"ThreadsList::_threads"}) : kAbsent};
  }

  void read_monitors() {
    const auto in_lock_stack = [&](Names names) {
      const auto stack = tables_.offset({"JavaThread::_lock_stack"});
      const auto member = tables_.offset(names);
      return stack && member ? *stack + *member : kAbsent;
    };
    layout_.monitor = {
        .owner = optional_field({"ObjectMonitor::_owner"}),
        .object = optional_field({"ObjectMonitor::_object"}),
        .stack_locker = optional_field({"ObjectMonitor::_stack_locker"}),
        .pending =
            optional_field({"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"}),
        .waiting =
            optional_field({"JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"}),
        .owner_id = optional_field({"JavaThread::_monitor_owner_id"}),
        .continuation_entry = optional_field({"JavaThread::_cont_entry"}),
        .lock_stack_top = in_lock_stack({"LockStack::_top"}),
        .lock_stack_base = in_lock_stack({"LockStack::_base[0]"})};
  }

  void read_code_cache() {
    Layout::Code& code = layout_.code;
    code.block_header_size = size({"HeapBlock"});
    code.block_length = field({"HeapBlock::Header::_length"});
    code.block_used = field({"HeapBlock::Header::_used"});
    const auto only_heap = tables_.address({"CodeCache::_heap"});
    rows_ = {
        .call_stub_return = address({"StubRoutines::_call_stub_return_address"}),
        .interpreter = address({"AbstractInterpreter::_code"}),
        .stub_buffer = field({"StubQueue::_stub_buffer"}),
        .buffer_limit = field({"StubQueue::_buffer_limit"}),
        .heaps = only_heap ? *only_heap : address({"CodeCache::_heaps"}),
        .heap_count = only_heap ? kAbsent : field({"GrowableArrayBase::_len", "GenericGrowableArray::_len"}),
        .heap_array = only_heap ? kAbsent : field({"GrowableArray<int>::_data"}),
        .memory = field({"CodeHeap::_memory"}),
        .segment_map = field({"CodeHeap::_segmap"}),
        .segment_shift = field({"CodeHeap::_log2_segment_size"}),
        .low = field({"VirtualSpace::_low"}),
        .high = field({"VirtualSpace::_high"}),
        .high_boundary = field({"VirtualSpace::_high_boundary"})};
  }

  // The rest reads the JVM's memory.

  void measure_guard() {
    int64_t guard_bytes = 0;
    for (const char* zone : {"StackRedPages", "StackYellowPages", "StackReservedPages"}) {
      // JDK 8 counts the machine's pages. Later ones count the smallest, and round each zone up.
      const int64_t page = machine::page_size();
      const int64_t unit = layout_.java_version == 8 ? page : int64_t{machine::kSmallestPageSize};
      guard_bytes += ((flag_value<int64_t>(tables_, zone).value_or(0) * unit) + page - 1) / page * page;
    }
    layout_.thread.guard_bytes = guard_bytes;
  }

  void find_code() {
    Layout::Code& code = layout_.code;
    code.call_stub_return = read_.word(rows_.call_stub_return);
    const Address queue = read_.word(rows_.interpreter);
    const Address interpreter = read_.word(queue + rows_.stub_buffer);
    code.interpreter = {interpreter, interpreter + read_.i32(queue + rows_.buffer_limit)};

    const Address heaps = read_.word(rows_.heaps);
    if (rows_.heap_count == kAbsent) return add_heap(code.heaps[0], heaps);
    const int count = read_.i32(heaps + rows_.heap_count);
    const Address array = read_.word(heaps + rows_.heap_array);
    for (int i = 0; i < std::min<int>(count, code.heaps.size()); ++i) {
      add_heap(code.heaps[i], read_.word(array.word(i)));
    }
  }

  void add_heap(CodeHeap& heap, Address from) {
    const Address memory = from + rows_.memory;
    heap = {.reserved = {read_.word(memory + rows_.low), read_.word(memory + rows_.high_boundary)},
            .committed_end = memory + rows_.high,
            .segment_map = read_.word(from + rows_.segment_map + rows_.low),
            .segment_shift = read_.i32(from + rows_.segment_shift)};
    AddressRange& bounds = layout_.code.bounds;
    bounds = {bounds.begin ? std::min(bounds.begin, heap.reserved.begin) : heap.reserved.begin,
              std::max(bounds.end, heap.reserved.end)};
  }

  const Tables& tables_;
  Reader<SafeAccess> read_;
  Layout layout_;
  CodeRows rows_{};
  std::string missing_;
};

}  // namespace

Status check_layout(const Tables& tables) { return LayoutReader(tables).read_rows(); }

Result<Layout> read_layout(const Tables& tables) { return LayoutReader(tables).read(); }

}  // namespace belay::hotspot
