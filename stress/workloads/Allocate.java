import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;

public final class Allocate {
    private static final int ARRAY_HEADER = 16;
    private static final List<Object> KEPT = new ArrayList<>();
    private static volatile CyclicBarrier pool;
    static volatile Object sink;

    /** Three quarters of the bytes in arrays of 1 KB and the rest in arrays of 100 KB, in a random order. */
    public static void split(int megabytes) {
        Random random = new Random(1);
        for (long left = megabytes * 1024L; left > 0; ) left -= random.nextInt(301) == 0 ? large() : small();
    }

    private static int small() {
        sink = new byte[1024 - ARRAY_HEADER];
        return 1;
    }

    private static int large() {
        sink = new byte[100 * 1024 - ARRAY_HEADER];
        return 100;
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

    private static void kept() {
        KEPT.add(new long[(1024 - ARRAY_HEADER) / 8]);
    }

    private static void dropped() {
        sink = new int[(1024 - ARRAY_HEADER) / 4];
    }

    /** Starts threads that wait for {@link #runPool}. */
    public static void startPool(int threads) {
        pool = new CyclicBarrier(threads + 1);
        for (int i = 0; i < threads; i++) {
            Threads.repeat("pool-" + i, () -> {
                pool.await();
                oneMegabyte();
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
