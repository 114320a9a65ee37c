belay_folder(native SOURCES debug_frame.cc modules.cc USES belay_safety belay_plumbing)

if(BELAY_TESTS)
  find_library(BELAY_LIBUNWIND unwind REQUIRED)
  belay_test(native SOURCES modules_test.cc unwind_test.cc USES belay_native ${BELAY_LIBUNWIND} ${CMAKE_DL_LIBS})

  # Two libraries of one size, so that the loader gives the second the first's address.
  function(belay_test_library name variant build_id)
    add_library(${name} MODULE test_library.cc)
    target_compile_definitions(${name} PRIVATE BELAY_VARIANT=${variant})
    target_compile_options(${name} PRIVATE -O2 -fomit-frame-pointer)
    target_link_options(${name} PRIVATE LINKER:--build-id=${build_id},-z,lazy)
    string(TOUPPER ${name} macro)
    target_compile_definitions(native_test PRIVATE BELAY_${macro}_LIBRARY="$<TARGET_FILE:${name}>")
    add_dependencies(native_test ${name})
  endfunction()
  belay_test_library(first 0 0x0123456789abcdef)
  belay_test_library(second 64 0xfedcba9876543210)

  set(loader_x86_64 /lib64/ld-linux-x86-64.so.2)
  set(loader_aarch64 ${BELAY_ARM64_ROOT}/lib/ld-linux-aarch64.so.1)
  add_test(NAME native_under_loader COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${loader_${BELAY_PROCESSOR}}
    $<TARGET_FILE:native_test> --gtest_filter=ModulesTest.Lists*)
  set_tests_properties(native_under_loader PROPERTIES LABELS unit TIMEOUT 300)
endif()
