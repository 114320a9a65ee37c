import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Paths;
import java.time.Duration;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** The JDK's side of the JFR tests: `count FILE...`, or `record FILE`, which also counts. */
public final class JfrCheck {
  private static volatile long sink;
  private static volatile Object kept;

  public static void main(String[] args) throws Exception {
    if (args[0].equals("record")) {
      recordOwn(args[1]);
    }
    for (int i = 1; i < args.length; i++) {
      System.out.println(countNamedSamples(args[i]));
    }
  }

  /** Fails on a sample whose thread or top method is missing. */
  private static int countNamedSamples(String path) throws Exception {
    int count = 0;
    for (RecordedEvent event : RecordingFile.readAllEvents(Paths.get(path))) {
      if (event.getEventType().getName().equals("jdk.ExecutionSample")
          && !event.getThread("sampledThread").getOSName().isEmpty()
          && !event.getStackTrace().getFrames().get(0).getMethod().getType().getName().isEmpty()) {
        count++;
      }
    }
    return count;
  }

  private static void recordOwn(String path) throws Exception {
    allocate(1000);
    try (Recording recording = new Recording()) {
      recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(10));
      recording.enable("jdk.ActiveSetting");
      recording.enable("jdk.ObjectAllocationSample");
      recording.start();
      allocate(100);
      ThreadMXBean clock = ManagementFactory.getThreadMXBean();
      for (long end = clock.getCurrentThreadCpuTime() + 500_000_000L; clock.getCurrentThreadCpuTime() < end; ) {
        spin();
      }
      recording.stop();
      recording.dump(Paths.get(path));
    }
  }

  private static void allocate(int megabytes) {
    for (int i = 0; i < megabytes * 64; i++) {
      kept = new byte[16 << 10];
    }
  }

  private static void spin() {
    for (int i = 0; i < 100_000; i++) {
      sink += i;
    }
  }
}
