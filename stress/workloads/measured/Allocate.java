import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;

public final class Allocate {
    private static final int ARRAY_HEADER = 16;
    private static final List<Object> KEPT = new ArrayList<>();
    private static volatile CyclicBarrier pool;
    private static Object[] steady;
    static volatile Object sink;

    /** The JVM's own count for the calling thread. */
    public static long soFar() {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        return threads.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    public static String collectors() {
        StringBuilder names = new StringBuilder();
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            names.append(collector.getName()).append('/');
        }
        return names.toString();
    }

    /** Three quarters of the bytes in arrays of 1 KB and the rest in arrays of 100 KB, in a random order. */
    public static void split(int megabytes) {
        Random random = new Random(1);
        for (long left = megabytes * 1024L; left > 0; ) left -= random.nextInt(301) == 0 ? large() : small();
    }

    /** The same at half a gigabyte a second. Returns the bytes, by the JVM's count. */
    public static long splitFor(int seconds) throws Exception {
        Random random = new Random(1);
        return halfAGigabyteASecond(seconds, () -> random.nextInt(301) == 0 ? large() : small());
    }

    public static void dropFor(int seconds) throws Exception {
        halfAGigabyteASecond(seconds, Allocate::small);
    }

    private static long halfAGigabyteASecond(int seconds, IntSupplier kilobytesAllocated) throws Exception {
        long before = soFar();
        long began = System.nanoTime();
        for (long kilobytes = 0; kilobytes < seconds * 500_000L; kilobytes += kilobytesAllocated.getAsInt()) {
            if (kilobytes * 2000 > System.nanoTime() - began) Thread.sleep(1);
        }
        return soFar() - before;
    }

    private static int small() {
        sink = new byte[1024 - ARRAY_HEADER];
        return 1;
    }

    private static int large() {
        sink = new byte[100 * 1024 - ARRAY_HEADER];
        return 100;
    }

    /** Instances and arrays of both kinds, which compiled code allocates in different ways. */
    public static void everyKind(int rounds) {
        for (int i = 0; i < rounds; i++) {
            sink = new AtomicLong();
            sink = new long[1];
            sink = new Object[2];
        }
    }

    /** The percentage of those bytes that is in the instances, which compact headers make smaller. */
    public static double shareOfInstances() {
        long start = soFar();
        for (int i = 0; i < 10_000; i++) sink = new AtomicLong();
        long middle = soFar();
        everyKind(10_000);
        return 100.0 * (middle - start) / (soFar() - middle);
    }

    /** Each of so many threads allocates, one after the other, and ends. Returns their bytes by the JVM's count. */
    public static long onBriefThreads(int threads, int kilobytes) throws InterruptedException {
        AtomicLong total = new AtomicLong();
        for (int i = 0; i < threads; i++) {
            Threads.start("brief", () -> {
                for (int j = 0; j < kilobytes; j++) small();
                total.addAndGet(soFar());
            }).join();
        }
        return total.get();
    }

    /** Allocates so much that stays reachable and as much that does not, then collects. */
    public static void keepHalf(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) {
            dropped();
            kept();
        }
        sink = null;
        System.gc();
    }

    public static void keep(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) kept();
    }

    private static void kept() {
        KEPT.add(new long[(1024 - ARRAY_HEADER) / 8]);
    }

    private static void dropped() {
        sink = new int[(1024 - ARRAY_HEADER) / 4];
    }

    /** Makes garbage without a break, and has the collector run again and again. */
    public static void churn() {
        Threads.repeat("churning", () -> {
            for (int i = 0; i < 256; i++) dropped();
            Thread.sleep(1);
        });
        Threads.repeat("collecting", System::gc);
    }

    /** Puts so much in the place of what the last call kept, then collects. */
    public static void renew(int megabytes) {
        steady = new Object[megabytes * 1024];
        for (int i = 0; i < steady.length; i++) steady[i] = new long[(1024 - ARRAY_HEADER) / 8];
        System.gc();
    }

    /** Fills the heap from a local variable, and exits as a program that fails does. Prints the bytes held. */
    public static void exhaustHeap() {
        long[] kilobytes = new long[1];
        try {
            leak(kilobytes);
        } catch (OutOfMemoryError expected) {
            System.gc();
            System.out.println("held " + kilobytes[0] * 1024);
            System.exit(1);
        }
    }

    private static void leak(long[] kilobytes) {
        for (Object[] chain = null; ; kilobytes[0]++) {
            Object[] link = new Object[(1024 - ARRAY_HEADER) / 4];
            link[0] = chain;
            chain = link;
        }
    }

    /** Starts threads that wait for {@link #runPool}, and then work under so many pairs of frames. */
    public static void startPool(int threads, int depth) {
        Runnable work = Allocate::oneMegabyte;
        pool = new CyclicBarrier(threads + 1);
        for (int i = 0; i < threads; i++) {
            Threads.repeat("pool-" + i, () -> {
                pool.await();
                Bits.spell(0, depth, work);
                pool.await();
            });
        }
    }

    /** Has each of them allocate a megabyte. */
    public static void runPool() throws InterruptedException, BrokenBarrierException {
        pool.await();
        pool.await();
    }

    private static void oneMegabyte() {
        for (int i = 0; i < 1024; i++) small();
    }

    public static void background() {
        Threads.repeat("allocating", () -> {
            split(2);
            Thread.sleep(5);
        });
    }
}
