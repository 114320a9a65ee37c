# What the scenarios load into their JVMs. belay-stress finds this folder from its own path.
set(assets ${PROJECT_BINARY_DIR}/lab)

file(GLOB_RECURSE workloads CONFIGURE_DEPENDS workloads/*.java)
set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
add_custom_command(OUTPUT ${assets}/workloads.jar DEPENDS ${workloads} ${BELAY_API_SOURCES} workloads/MANIFEST.MF
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${classes} ${assets}
  COMMAND ${BELAY_BUILD_JDK}/bin/javac --release 8 -Xlint:all,-options,-try -Werror -d ${classes}
    -sourcepath ${PROJECT_SOURCE_DIR}/agent/java -implicit:none ${workloads}
  COMMAND ${BELAY_BUILD_JDK}/bin/jar cfm ${assets}/workloads.jar ${CMAKE_CURRENT_SOURCE_DIR}/workloads/MANIFEST.MF
    -C ${classes} .)
add_custom_target(belay_stress_assets DEPENDS ${assets}/workloads.jar)
add_dependencies(belay_stress_assets belay_jar)

file(MAKE_DIRECTORY ${assets})
foreach(file faults/tsan.supp musl/glibc_names.c musl/jdk-on-musl pages/explore.js pages/time.js)
  configure_file(${file} ${assets}/ COPYONLY)
endforeach()

file(GLOB shims CONFIGURE_DEPENDS shims/*.cc)
function(belay_shim name)
  add_library(belay_shim_${name} MODULE ${ARGN})
  target_link_libraries(belay_shim_${name} PRIVATE belay_jni Threads::Threads ${CMAKE_DL_LIBS})
  # A shim is preloaded into JVMs that have no sanitizer's runtime, and must not bring in a C++ runtime.
  target_compile_options(belay_shim_${name} PRIVATE -fno-sanitize=all -fno-exceptions -fvisibility=default)
  target_link_options(belay_shim_${name} PRIVATE -fno-sanitize=all LINKER:--as-needed,--build-id=sha1)
  set_target_properties(belay_shim_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${assets})
  add_dependencies(belay_stress_assets belay_shim_${name})
endfunction()
foreach(source ${shims})
  cmake_path(GET source STEM name)
  belay_shim(${name} ${source})
endforeach()
set_source_files_properties(shims/bare_frames.cc PROPERTIES
  COMPILE_OPTIONS "-g;-fno-asynchronous-unwind-tables;-fno-unwind-tables")
belay_shim(mixed_frames shims/bare_frames.cc shims/hidden_work.cc)

add_executable(belay_plain programs/plain.cc)
target_link_libraries(belay_plain PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(belay_plain PRIVATE -fno-sanitize=all)
target_link_options(belay_plain PRIVATE -fno-sanitize=all)
set_target_properties(belay_plain PROPERTIES OUTPUT_NAME plain RUNTIME_OUTPUT_DIRECTORY ${assets})
add_dependencies(belay_stress_assets belay_plain)

# The lab mostly waits for JVMs, so optimising it would only slow the build.
file(GLOB harness CONFIGURE_DEPENDS harness/*.cc)
add_library(belay_stress_harness STATIC ${harness} runner/selection.cc runner/report.cc runner/trials.cc)
target_compile_options(belay_stress_harness PUBLIC -O0)
target_compile_definitions(belay_stress_harness PUBLIC FMT_HEADER_ONLY=1)
belay_compile_together(belay_stress_harness)

belay_test(stress_runner SOURCES runner/runner_test.cc USES belay_stress_harness)

file(GLOB_RECURSE scenarios CONFIGURE_DEPENDS scenarios/*.cc)
add_executable(belay-stress runner/main.cc runner/mutants.cc runner/request.cc ${scenarios})
belay_compile_together(belay-stress)
target_link_libraries(belay-stress PRIVATE belay_stress_harness)
set_source_files_properties(runner/request.cc PROPERTIES COMPILE_DEFINITIONS BELAY_BUILD_JDK="${BELAY_BUILD_JDK}")
set_target_properties(belay-stress PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(belay-stress belay_stress_assets)

file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.cc)
add_executable(belay-bench ${benchmarks})
belay_compile_together(belay-bench)
target_link_libraries(belay-bench PRIVATE belay_stress_harness)
target_compile_definitions(belay-bench PRIVATE BELAY_BUILD_JDK="${BELAY_BUILD_JDK}")
set_target_properties(belay-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(belay-bench belay_stress_assets)

add_test(NAME stress COMMAND belay-stress run)
set_tests_properties(stress PROPERTIES LABELS jvm RUN_SERIAL ON TIMEOUT 3600)

# JDK 23 and 24 lay out compiled code as no long-term release does. The nightly runs the whole lab on them.
add_test(NAME stress_jdk24 COMMAND belay-stress run --jdk 24 memory-limit/least-with-file javac-roots upcalls doctor/checks cpu-split/attach
  wall-split/naps alloc-split/bytes lock-time/waits lock-holders/holders virtual-threads/stacks virtual-threads/monitors
  jvm-events/collectors trace/known)
set_tests_properties(stress_jdk24 PROPERTIES LABELS jvm RUN_SERIAL ON TIMEOUT 600
  SKIP_REGULAR_EXPRESSION "BELAY_JDK_24 is not set")
