# The model checker: see docs/safety.md.
if(BELAY_SANITIZER OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_path(BELAY_RELACY relacy/context.hpp)
if(NOT BELAY_RELACY OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_test(NAME models COMMAND ${CMAKE_COMMAND} -E echo "SKIP models: they need g++ and relacy-dev")
  set_tests_properties(models PROPERTIES LABELS unit SKIP_REGULAR_EXPRESSION SKIP)
  return()
endif()

# The product's own files, with a call in place of each memory access. Little optimisation, so that each atomic
# operation keeps its line.
file(GLOB protocols CONFIGURE_DEPENDS protocols/*.cc)
set(checked safety/containment.cc safety/dictionary.cc safety/epoch.cc safety/side_stacks.cc agent/record/ring.cc
  agent/resident/backends.cc agent/resident/contexts/table.cc)
list(TRANSFORM checked PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(belay_protocols OBJECT ${checked} ${protocols})
belay_compile_together(belay_protocols)
set_target_properties(belay_protocols PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(belay_protocols BEFORE PRIVATE stand_in)
target_link_libraries(belay_protocols PRIVATE belay_jni)
target_compile_options(belay_protocols PRIVATE -O1 -g1 -U_FORTIFY_SOURCE -fno-builtin -fsanitize=thread -Wno-tsan
  --param=tsan-instrument-func-entry-exit=0)

# Where two objects have one inline function, the linker takes the first, which must be the instrumented one.
add_executable(belay-models $<TARGET_OBJECTS:belay_protocols> checker.cc instrumentation.cc main.cc source_lines.cc)
target_include_directories(belay-models SYSTEM PRIVATE ${BELAY_RELACY})
target_compile_definitions(belay-models PRIVATE BELAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Relacy switches stacks with longjmp, which the fortified one refuses.
target_compile_options(belay-models PRIVATE -O1 -U_FORTIFY_SOURCE)
target_link_libraries(belay-models PRIVATE belay_safety)
target_link_options(belay-models PRIVATE -no-pie LINKER:--wrap=memcpy,--wrap=memmove,--wrap=syscall)
set_target_properties(belay-models PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_test(NAME models COMMAND belay-models)
set_tests_properties(models PROPERTIES LABELS unit TIMEOUT 300)
