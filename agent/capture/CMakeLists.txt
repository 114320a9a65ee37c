belay_folder(capture SIGNAL_SAFE capture.cc SOURCES stopped.cc USES belay_record belay_hotspot belay_native)

belay_test(capture SOURCES capture_test.cc USES belay_capture)
