import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** The operations that a profiler could tax. Each method gives the nanoseconds that one of them took. */
public final class Switches {
    private static final Object MONITOR = new Object();
    private static final AtomicLong DONE = new AtomicLong();
    private static volatile boolean going;
    private static long guarded;

    public static double yields(int millis) throws Exception {
        return time(millis, 16, 0, Switches::yieldAgain, null);
    }

    public static double starts(int millis) throws Exception {
        return time(millis, 4, 0, () -> {
            while (going) Threads.startVirtual(DONE::incrementAndGet).join();
        }, null);
    }

    public static double virtualMonitors(int millis) throws Exception {
        return time(millis, 16, 0, () -> contend(true), null);
    }

    /** Platform threads contend, while virtual ones are busy. */
    public static double platformMonitors(int millis) throws Exception {
        return time(millis, 16, 4, () -> {
            while (going) Thread.yield();
        }, () -> contend(false));
    }

    private static void yieldAgain() {
        long count = 0;
        for (; going; count++) Thread.yield();
        DONE.addAndGet(count);
    }

    private static void contend(boolean yields) {
        long count = 0;
        for (; going; count++) {
            synchronized (MONITOR) {
                guarded += Cpu.churn(500);
            }
            if (yields) Thread.yield();
            else Cpu.sink = Cpu.churn(100);
        }
        DONE.addAndGet(count);
    }

    private static double time(int millis, int virtual, int platform, Threads.Work onVirtual, Threads.Work onPlatform)
            throws Exception {
        going = true;
        List<Thread> threads = new ArrayList<>();
        long began = System.nanoTime();
        for (int i = 0; i < virtual; i++) threads.add(Threads.startVirtual(onVirtual));
        for (int i = 0; i < platform; i++) threads.add(Threads.start("contender", onPlatform));
        Thread.sleep(millis);
        going = false;
        Threads.joinAll(threads);
        return (double) (System.nanoTime() - began) / DONE.getAndSet(0);
    }
}
