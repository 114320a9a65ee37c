import belay.Belay;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Works once it has read a byte, prints a line of "EVENT METHOD AMOUNT" for each event, and ends with its input. */
public final class KnownWork {
  private static final Object DOOR = new Object();
  private static volatile Object kept;

  private KnownWork() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    System.out.println(args.length > 0 ? Belay.execute("version") : "ready");
    if (System.in.read() < 0) return;
    System.out.println("cpu KnownWork.burn " + burn(threads));
    System.out.println("wall KnownWork.nap " + nap());
    System.out.println("alloc KnownWork.allocate " + allocate());
    System.out.println("lock KnownWork.enter " + contend());
    while (System.in.read() >= 0) {
      // Until the profile has been taken.
    }
  }

  private static long burn(ThreadMXBean threads) {
    long start = threads.getCurrentThreadCpuTime();
    while (threads.getCurrentThreadCpuTime() - start < 1_000_000_000L) {
      // The clock is the work.
    }
    return threads.getCurrentThreadCpuTime() - start;
  }

  private static long nap() throws InterruptedException {
    long start = System.nanoTime();
    Thread.sleep(1000);
    return System.nanoTime() - start;
  }

  private static long allocate() {
    int arrays = 1 << 21;
    for (int i = 0; i < arrays; i++) kept = new byte[1008]; // And a header of 16 bytes.
    return arrays * 1024L;
  }

  private static long contend() throws InterruptedException {
    long[] waited = {0};
    Thread waiter = new Thread(() -> waited[0] = enter());
    synchronized (DOOR) {
      waiter.start();
      Thread.sleep(500);
    }
    waiter.join();
    return waited[0];
  }

  private static long enter() {
    long start = System.nanoTime();
    synchronized (DOOR) {
      return System.nanoTime() - start;
    }
  }
}
