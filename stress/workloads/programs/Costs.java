import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Work for the benchmarks, in which nearly all that varies is the profiler's cost. */
public final class Costs {
    private static final long SHORTEST_GAP = 2_000;
    private static final long[] GAPS = new long[1 << 16];
    private static final List<Class<?>> CLASSES = new ArrayList<>();
    private static Runnable deep;
    private static long spinNanos;
    private static int gapCount;

    /** Builds a chain of so many distinct methods, and runs it until the compilers have had their turn. */
    public static void chain(int depth) throws Exception {
        deep = under(depth, Costs::spin);
        for (int i = 0; i < 20_000; i++) deep.run();
        gaps("deep", 1000);
    }

    /** A fixed count of steps, about a millisecond's for each round, under so many distinct methods. */
    public static void burnUnder(int depth, int rounds) throws Exception {
        under(depth, () -> {
            for (int i = 0; i < rounds; i++) Cpu.sink = Cpu.churn(400_000);
        }).run();
    }

    private static Runnable under(int depth, Runnable leaf) throws ReflectiveOperationException {
        Shapes loader = new Shapes();
        Runnable chain = leaf;
        for (int number = 1; number <= depth; number++) {
            Runnable caller = loader.instantiate(number);
            caller.getClass().getField("next").set(caller, chain);
            chain = caller;
        }
        return chain;
    }

    /**
     * Watches the clock, "deep" in the chain or "shallow". Returns the median of the interruptions and the
     * thread's CPU time, in nanoseconds.
     */
    public static String gaps(String where, int millis) {
        long before = Cpu.nanos();
        spinNanos = 1_000_000;
        gapCount = 0;
        Runnable work = where.equals("deep") ? deep : Costs::spin;
        for (int i = 0; i < millis; i++) work.run();
        Arrays.sort(GAPS, 0, gapCount);
        return GAPS[gapCount / 2] + " " + (Cpu.nanos() - before);
    }

    private static void spin() {
        long last = System.nanoTime();
        for (long end = last + spinNanos; last < end; ) {
            long now = System.nanoTime();
            if (now - last >= SHORTEST_GAP && gapCount < GAPS.length) GAPS[gapCount++] = now - last;
            last = now;
        }
    }

    public static void allocate(int arrays) {
        for (int i = 0; i < arrays; i++) Allocate.sink = new byte[1000];
    }

    /** Parks on a lock's own blocker, with the permit already given, so that no other thread takes part. */
    public static void park(int times) throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread waiter = Threads.start("waiter", lock::lock);
        Object blocker;
        while ((blocker = LockSupport.getBlocker(waiter)) == null) Thread.sleep(1);
        lock.unlock();
        for (int i = 0; i < times; i++) {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park(blocker);
        }
    }

    public static void loadClasses(int count) throws ReflectiveOperationException {
        Shapes loader = new Shapes();
        for (int number = 1; number <= count; number++) CLASSES.add(loader.instantiate(number).getClass());
    }

    /** Allocates once under each of so many distinct stacks. */
    public static void distinctStacks(int count) {
        for (int i = 0; i < count; i++) Bits.spell(i, 20, () -> Allocate.sink = new byte[8192]);
    }

    /** Returns the median nanoseconds that a stop and a start take together. */
    public static long restarts(int count, String options) throws Exception {
        long[] times = new long[count];
        Natives.execute("start," + options);
        for (int i = 0; i < count; i++) {
            Thread.sleep(20);
            long start = System.nanoTime();
            Natives.stop();
            Natives.execute("start," + options);
            times[i] = System.nanoTime() - start;
        }
        Natives.stop();
        Arrays.sort(times);
        return times[count / 2];
    }
}
