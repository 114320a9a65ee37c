import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Threads that the collector stops, or leaves asleep. */
public final class Pauses {
    private static volatile boolean done;
    private static volatile long spins;
    static List<Object> heap;

    public static void fillHeap() {
        heap = new LinkedList<>();
        for (int i = 0; i < 3_000_000; i++) heap.add(new Object());
        System.gc();  // A nearly full eden would add a pause that nobody times.
    }

    /** Returns the milliseconds that the collections took, and those that the working thread lived. */
    public static String collectBesideWork(int millis) throws InterruptedException {
        done = false;
        AtomicLong lived = new AtomicLong();
        Thread worker = Threads.start("working", () -> lived.set(keepWorking()));
        Threads.start("sleeping", () -> Thread.sleep(Long.MAX_VALUE));
        long paused = 0;
        while (paused < millis * 1_000_000L) {
            Thread.sleep(100);
            long start = System.nanoTime();
            System.gc();
            paused += System.nanoTime() - start;
        }
        done = true;
        worker.join();
        return paused / 1_000_000 + " " + lived.get() / 1_000_000;
    }

    private static long keepWorking() {
        long start = System.nanoTime();
        while (!done) spins++;
        return System.nanoTime() - start;
    }
}
