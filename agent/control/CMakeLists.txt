set(in_every_variant entry/agent_entry.cc entry/c_entry.cc entry/cxx_runtime.cc entry/java_context.cc entry/java_entry.cc
  entry/preload_entry_glibc.cc entry/program.cc)
belay_glob(sources tests EXCEPT entry/backend_handlers.cc ${in_every_variant})
belay_folder(control SIGNAL_SAFE entry/backend_handlers.cc SOURCES ${sources}
  USES belay_sources belay_resident belay_profile belay_wire belay_native belay_jni)
belay_replaceable(entry/gateway.cc session/drain.cc)
if(BELAY_TESTS)
  add_library(belay_test_jvm STATIC test_jvm.cc)
  target_compile_options(belay_test_jvm PRIVATE -O0)
  target_link_libraries(belay_test_jvm PUBLIC belay_control GTest::gmock)
endif()
list(REMOVE_ITEM tests commands/commands_test.cc output/sweep/retention_test.cc)
belay_test(control SOURCES ${tests} USES belay_test_jvm)
belay_test(commands SOURCES commands/commands_test.cc USES belay_test_jvm)
belay_test(sweep SOURCES output/sweep/retention_test.cc USES belay_test_jvm profile_test_support)

add_library(belay_entry OBJECT ${in_every_variant})
target_link_libraries(belay_entry PRIVATE belay_jni)

# belay_library_from(TARGET FILE_NAME [SOURCES ...]) links one variant of the library. Its own sources
# take the place of archive members that define the same symbols.
function(belay_library_from target name)
  set(exports ${PROJECT_SOURCE_DIR}/agent/control/entry/exports.map)
  add_library(${target} MODULE $<TARGET_OBJECTS:belay_entry> ${ARGN})
  target_link_libraries(${target} PRIVATE belay_control)
  belay_link_for_any_libc(${target})
  # Handlers and hooks point into a copy for good, hence nodelete.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports},--build-id,-z,nodelete,-z,relro,-z,noexecstack)
  if(NOT BELAY_SANITIZER)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})
endfunction()

belay_library_from(belay_library belay)
