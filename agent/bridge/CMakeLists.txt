belay_folder(bridge SOURCES fields.cc USES belay_plumbing)

find_path(BELAY_UNWIND_INCLUDE libunwind-ptrace.h REQUIRED)
find_path(BELAY_CURL_INCLUDE curl/curl.h REQUIRED)

add_executable(belay-bridge main.cc curl.cc debuginfod.cc stacks.cc users.cc)
belay_compile_together(belay-bridge)
target_include_directories(belay-bridge SYSTEM PRIVATE ${BELAY_UNWIND_INCLUDE} ${BELAY_CURL_INCLUDE})
target_link_libraries(belay-bridge PRIVATE belay_bridge ${CMAKE_DL_LIBS})
if(NOT BELAY_SANITIZER)
  belay_link_for_any_libc(belay-bridge)
endif()
set_target_properties(belay-bridge PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
