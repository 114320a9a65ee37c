# What `cmake --install` and the packages hold. The command finds the library at ../lib, so the folders' names
# are fixed.

install(TARGETS belay DESTINATION bin)
install(TARGETS belay_library belay-bridge DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/lib/belay.jar DESTINATION lib)
install(FILES agent/control/entry/asprof.h DESTINATION include)
install(FILES README.md DESTINATION share/doc/belay OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/belay)

function(belay_install_link path target)
  cmake_path(GET path PARENT_PATH folder)
  install(DIRECTORY DESTINATION ${folder})
  set(link "\${CMAKE_INSTALL_PREFIX}/${path}")
  install(CODE "file(CREATE_LINK ${target} \"\$ENV{DESTDIR}${link}\" SYMBOLIC)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"${link}\")")
endfunction()

# The names that async-profiler's clients look for.
belay_install_link(bin/asprof belay)
belay_install_link(bin/profiler.sh belay)
belay_install_link(lib/libasyncProfiler.so libbelay.so)
belay_install_link(lib/pyroscope/libasyncProfiler-${BELAY_PLATFORM}.so ../libbelay.so)
