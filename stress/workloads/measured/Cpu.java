import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.LockSupport;

/** Spends known amounts of CPU time, however busy the machine is. */
public final class Cpu {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile long sink;

    static long nanos() {
        return THREADS.getCurrentThreadCpuTime();
    }

    @SuppressWarnings("deprecation") // Java 8 has no threadId.
    static long nanos(Thread thread) {
        return THREADS.getThreadCpuTime(thread.getId());
    }

    static long churn(int steps) {
        long x = sink | 1;
        for (int i = 0; i < steps; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        return x;
    }

    /**
     * Reads its CPU clock seldom. On a shared core each reading can end the thread's turn before the kernel's tick,
     * and CPU timers fire only for a thread that a tick finds running.
     */
    public static void burn(int millis) {
        long left = millis * 1_000_000L;
        for (long end = nanos() + left; left > 0; left = end - nanos()) {
            for (long soonest = System.nanoTime() + left; System.nanoTime() < soonest; ) sink = churn(20_000);
        }
    }

    public static void burnMicros(int micros) {
        long end = nanos() + micros * 1_000L;
        while (nanos() < end) sink = churn(5_000);
    }

    /** Runs only for a moment around some of the kernel's ticks, which at any usual rate fall on multiples of 20 ms. */
    public static void straddleTicks(int ticks) {
        final long period = 20_000_000;
        for (int i = 0; i < ticks; i++) {
            long tick = (System.nanoTime() / period + 1) * period;
            LockSupport.parkNanos(tick - 400_000 - System.nanoTime());
            while (System.nanoTime() < tick + 200_000) sink = churn(1_000);
        }
    }

    /** Keeps a thread busy from now on. */
    public static void boil() {
        Threads.repeat("boiling", () -> sink = churn(20_000));
    }

    /** Keeps a thread about one third busy from now on. */
    public static void simmer() {
        Threads.repeat("simmering", () -> {
            burn(5);
            Thread.sleep(10);
        });
    }
}
