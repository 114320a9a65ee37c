# How a folder becomes a target, and the flags that all of them share.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE ${BELAY_OPTIMIZATION})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The one place that chooses the processor: see safety/platform/machine.h.
set(BELAY_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR})
if(NOT EXISTS ${CMAKE_CURRENT_LIST_DIR}/../../safety/platform/machine_${BELAY_PROCESSOR}.h)
  message(FATAL_ERROR "Belay does not run on ${BELAY_PROCESSOR}")
endif()
# As file names spell it.
string(REPLACE x86_64 x64 BELAY_PLATFORM linux-${BELAY_PROCESSOR})
string(REPLACE aarch64 arm64 BELAY_PLATFORM ${BELAY_PLATFORM})
set(other_processors x86_64 aarch64)
list(REMOVE_ITEM other_processors ${BELAY_PROCESSOR})
list(JOIN other_processors | BELAY_OTHER_PROCESSORS)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_compile_definitions(BELAY_VERSION="${PROJECT_VERSION}" BELAY_PROCESSOR=${BELAY_PROCESSOR})
if(BELAY_PROCESSOR STREQUAL aarch64)
  add_compile_options(-mbranch-protection=standard -Wno-psabi)
  # As on x86-64, so that the same input gives the same hashes and figures.
  add_compile_options(-fsigned-char -ffp-contract=off)
  add_link_options(LINKER:-z,max-page-size=65536)
endif()
if(BELAY_WERROR)
  add_compile_options(-Werror)
endif()
if(BELAY_SANITIZER)
  # clang 19 warns of libstdc++ 12's own std::stable_sort.
  add_compile_options(-fsanitize=${BELAY_SANITIZER} -fno-sanitize-recover=all -Wno-deprecated-declarations)
  # Enough for a report with lines, and much quicker to build.
  add_compile_options(-gline-tables-only)
  add_link_options(-fsanitize=${BELAY_SANITIZER})
endif()
if(BELAY_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
if(BELAY_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

# belay_emulate(TARGET) lets a cross build's program run under the emulator with this machine's own root.
function(belay_emulate target)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    target_link_options(${target} PRIVATE ${BELAY_EMULATED_LINKING})
    set_target_properties(${target} PROPERTIES CROSSCOMPILING_EMULATOR "${BELAY_EMULATOR}")
  endif()
endfunction()

# belay_for_shell(VARIABLE PROGRAM) gives a path by which a shell can run a program that is static or emulated.
# In a cross build that is a script in emulated/, which also stands in for the build in the lab.
function(belay_for_shell variable program)
  set(${variable} ${program} PARENT_SCOPE)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    cmake_path(GET program FILENAME name)
    set(folder ${PROJECT_BINARY_DIR}/emulated)
    list(JOIN BELAY_EMULATOR " " emulator)
    file(GENERATE OUTPUT ${folder}/bin/${name} CONTENT "#!/bin/sh\nexec ${emulator} '${program}' \"$@\"\n"
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ../lib ${folder}/lib SYMBOLIC)
    set(${variable} ${folder}/bin/${name} PARENT_SCOPE)
  endif()
endfunction()
if(BELAY_TESTS)
  belay_for_shell(BELAY_COMMAND ${PROJECT_BINARY_DIR}/bin/belay)
endif()

# belay_glob(SOURCES TESTS [EXCEPT ...]) lists the .cc files in and under this folder, without test_*.cc
# and those for other processors.
function(belay_glob sources_variable tests_variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  list(FILTER sources EXCLUDE REGEX "(^|/)test_|_(${BELAY_OTHER_PROCESSORS})(_test)?\\.cc$")
  list(REMOVE_ITEM sources EXCEPT ${ARGN})
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  set(${sources_variable} ${sources} PARENT_SCOPE)
  set(${tests_variable} ${tests} PARENT_SCOPE)
endfunction()

# Most of the time goes to the standard library's templates, which files in one unit share.
function(belay_compile_together target)
  if(BELAY_UNITS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 50)
    # One file's locals would shadow another's private names.
    target_compile_options(${target} PRIVATE -Wno-shadow "$<$<CXX_COMPILER_ID:GNU>:-Wshadow=local;-Wno-subobject-linkage>")
  endif()
endfunction()

# Keeps files in objects of their own, so that the lab's variants of the library can replace them.
function(belay_replaceable)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# belay_folder(NAME [SOURCES ...] [SIGNAL_SAFE ...] [USES ...]) makes the static library belay_NAME.
# SIGNAL_SAFE files join the one object set that signal handlers may reach, which Checks.cmake inspects.
function(belay_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SIGNAL_SAFE;USES")
  add_library(belay_${name} STATIC ${arg_SOURCES})
  target_link_libraries(belay_${name} PUBLIC ${arg_USES})
  belay_compile_together(belay_${name})
  if(arg_SIGNAL_SAFE)
    add_library(belay_${name}_signal_safe OBJECT ${arg_SIGNAL_SAFE})
    target_link_libraries(belay_${name}_signal_safe PRIVATE ${arg_USES})
    # The same in every build type, and without the hardening that reports through stdio.
    target_compile_options(belay_${name}_signal_safe PRIVATE
      -O2 -fno-exceptions -fno-stack-protector -fstack-usage -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
    target_sources(belay_${name} PRIVATE $<TARGET_OBJECTS:belay_${name}_signal_safe>)
    set_property(GLOBAL APPEND PROPERTY BELAY_SIGNAL_SAFE_TARGETS belay_${name}_signal_safe)
  endif()
endfunction()

# belay_link_for_any_libc(TARGET) links a library or program that must run on glibc and on musl.
function(belay_link_for_any_libc target)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:belay_stand_ins>)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} rt pthread)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,-z,now)
  if(BELAY_OLD_GLIBC AND NOT BELAY_SANITIZER)
    set(root ${BELAY_OLD_GLIBC}/${BELAY_PROCESSOR})
    # These come before the compiler's own. A newer function is then undefined, or has a stand-in.
    target_link_options(${target} PRIVATE -B${root}/usr/lib64 -L${root}/usr/lib64
      LINKER:--sysroot=${root},-rpath-link,${root}/lib64)
  endif()
endfunction()

# belay_test(NAME SOURCES ... [USES ...]) makes one GoogleTest program, NAME_test, that needs no JVM.
function(belay_test name)
  if(NOT BELAY_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  belay_compile_together(${name}_test)
  belay_emulate(${name}_test)
  # Optimising GoogleTest's macros triples the build time and buys nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

# belay_embed(TARGET FILE) lets TARGET's sources write `#include "<file name>.inc"` inside an array of
# unsigned char, to get the file's bytes. The target belay_embedded makes all such files, for clang-tidy.
add_custom_target(belay_embedded)
function(belay_embed target file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file FILENAME name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc)
  add_custom_command(OUTPUT ${output} DEPENDS ${file}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/ci/cmake/Embed.cmake)
  add_custom_target(${target}_${name} DEPENDS ${output})
  add_dependencies(${target} ${target}_${name})
  add_dependencies(belay_embedded ${target}_${name})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# The JNI and JVMTI headers. JDK 17's declare all that the library calls.
find_path(BELAY_JNI_INCLUDE jvmti.h REQUIRED NO_CMAKE_FIND_ROOT_PATH PATH_SUFFIXES include
  HINTS $ENV{BELAY_JDK_17} $ENV{JAVA_HOME} PATHS /usr/lib/jvm/java-17-openjdk-amd64 /usr/lib/jvm/default-java)
cmake_path(GET BELAY_JNI_INCLUDE PARENT_PATH BELAY_BUILD_JDK)
add_library(belay_jni INTERFACE)
target_include_directories(belay_jni SYSTEM INTERFACE ${BELAY_JNI_INCLUDE} ${BELAY_JNI_INCLUDE}/linux)
