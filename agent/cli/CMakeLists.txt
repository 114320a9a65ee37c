belay_glob(sources tests EXCEPT main.cc)
belay_folder(cli SOURCES ${sources} USES belay_wire belay_profile belay_hotspot Threads::Threads ${CMAKE_DL_LIBS})
# The command mostly waits, so its build time matters more than its speed.
target_compile_options(belay_cli PRIVATE -O1)

find_path(BELAY_UNWIND_INCLUDE libunwind-ptrace.h REQUIRED)
find_path(BELAY_CURL_INCLUDE curl/curl.h REQUIRED)
target_include_directories(belay_cli SYSTEM PRIVATE ${BELAY_UNWIND_INCLUDE} ${BELAY_CURL_INCLUDE})

add_executable(belay main.cc)
target_link_libraries(belay PRIVATE belay_cli belay_profile)
target_link_options(belay PRIVATE LINKER:--gc-sections)
if(NOT BELAY_SANITIZER)
  target_link_options(belay PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(belay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(name asprof profiler.sh)
  add_custom_command(TARGET belay POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink belay ${PROJECT_BINARY_DIR}/bin/${name})
endforeach()

belay_test(cli SOURCES ${tests} USES belay_cli profile_test_support)
if(BELAY_TESTS)
  add_library(cutting_mmap MODULE test_cutting_mmap.cc)
  target_compile_options(cutting_mmap PRIVATE -fno-sanitize=all)
  add_dependencies(cli_test belay cutting_mmap)
  target_compile_definitions(cli_test PRIVATE BELAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    BELAY_COMMAND="$<TARGET_FILE:belay>" BELAY_CUTTING_MMAP="$<TARGET_FILE:cutting_mmap>")
  target_link_options(cli_test PRIVATE LINKER:--build-id=0x0123456789abcdef01)
endif()
