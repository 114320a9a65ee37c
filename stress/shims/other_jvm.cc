// An agent that makes HotSpot pass for a JVM that the profiler does not know. Its option says which kind.

#include <dlfcn.h>
#include <jvmti.h>

#include <cstdint>
#include <cstring>

namespace {

uintptr_t exported(const char* symbol) { return *static_cast<uintptr_t*>(dlsym(RTLD_DEFAULT, symbol)); }

// A cell in the row of HotSpot's tables for this field.
template <typename T>
T& cell(const char* type, const char* field, const char* column) {
  for (uintptr_t row = exported("gHotSpotVMStructs");; row += exported("gHotSpotVMStructEntryArrayStride")) {
    const auto holds = [&](const char* name_column, const char* name) {
      return strcmp(*reinterpret_cast<const char**>(row + exported(name_column)), name) == 0;
    };
    if (holds("gHotSpotVMStructEntryTypeNameOffset", type) &&
        holds("gHotSpotVMStructEntryFieldNameOffset", field))
      return *reinterpret_cast<T*>(row + exported(column));
  }
}

void rename_a_row() {
  cell<const char*>("nmethod", "_scopes_pcs_offset", "gHotSpotVMStructEntryFieldNameOffset") = "_renamed";
}

void falsify_a_row() {
  const char* const column = "gHotSpotVMStructEntryOffsetOffset";
  cell<uint64_t>("ConstMethod", "_name_index", column) =
      cell<uint64_t>("ConstMethod", "_signature_index", column);
}

// The JavaVM then seems to be implemented by this library, which has no tables.
void take_over_interface(JavaVM* vm) {
  static const JNIInvokeInterface_* real;
  static JNIInvokeInterface_ own;
  real = vm->functions;
  own = *real;
  own.GetEnv = [](JavaVM* asked, void** env, jint version) { return real->GetEnv(asked, env, version); };
  vm->functions = &own;
}

}  // namespace

jint Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  if (strcmp(options, "renamed-row") == 0) {
    rename_a_row();
  } else if (strcmp(options, "false-row") == 0) {
    falsify_a_row();
  } else if (strcmp(options, "no-tables") == 0) {
    take_over_interface(vm);
  } else {
    return JNI_ERR;
  }
  return JNI_OK;
}
