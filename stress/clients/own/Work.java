import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.CountDownLatch;

/** Work that is certain to be sampled, however busy the machine is. */
public final class Work {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static volatile Object kept;
    private static volatile long sink;

    /** Prints its pid, then does a round of everything for each line of input, and echoes the line. */
    public static void main(String[] arguments) throws Exception {
        System.out.println(new File("/proc/self").getCanonicalFile().getName());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            everything();
            System.out.println(line);
        }
    }

    public static void everything() throws InterruptedException {
        burn();
        allocate();
        contend();
    }

    /** Uses 100 ms of CPU time. It reads that clock seldom, since each reading can make it miss a kernel tick. */
    public static void burn() {
        long left = 100_000_000;
        long end = THREADS.getCurrentThreadCpuTime() + left;
        for (; left > 0; left = end - THREADS.getCurrentThreadCpuTime()) {
            for (long soonest = System.nanoTime() + left; System.nanoTime() < soonest; ) churn(100_000);
        }
    }

    public static void churn(int steps) {
        long value = sink;
        for (int i = 0; i < steps; i++) value = value * 6364136223846793005L + (value >>> 7) + i;
        sink = value;
    }

    /** Allocates 128 MiB. */
    public static void allocate() {
        for (int i = 0; i < 2048; i++) kept = new byte[64 << 10];
    }

    /** Waits once for a monitor, for at least 50 ms. */
    public static void contend() throws InterruptedException {
        Object monitor = new Work();
        Thread waiter = Thread.currentThread();
        CountDownLatch held = new CountDownLatch(1);
        Thread holder = new Thread(() -> {
            synchronized (monitor) {
                held.countDown();
                while (waiter.getState() != Thread.State.BLOCKED) sleep(1);
                sleep(50);
            }
        });
        holder.start();
        held.await();
        synchronized (monitor) {
            kept = monitor;
        }
        holder.join();
    }

    private static void sleep(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
