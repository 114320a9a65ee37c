import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Contention whose length the waiting thread measures itself. The results are in nanoseconds. */
public final class Locks {
    private static final class Door {}

    private static final CountDownLatch EARLY_WAIT_OVER = new CountDownLatch(1);
    private static volatile Thread earlyWaiter;

    public static long monitors(int waits, int millis) throws InterruptedException {
        AtomicLong waited = new AtomicLong();
        Door door = new Door();
        for (int i = 0; i < waits; i++) {
            Thread waiter;
            synchronized (door) {
                waiter = Threads.start("waiter", () -> waited.addAndGet(enter(door)));
                holdOnceWaiting(waiter, Thread.State.BLOCKED, millis);
            }
            waiter.join();
        }
        return waited.get();
    }

    /** Threads that keep each other waiting for moments, each kind in a method of its own. */
    public static void jostle(int millis) throws InterruptedException {
        Door door = new Door();
        long end = System.nanoTime() + millis * 1_000_000L;
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            threads.add(Threads.start("left", () -> fromLeft(door, end)));
            threads.add(Threads.start("right", () -> fromRight(door, end)));
        }
        Threads.joinAll(threads);
    }

    private static void fromLeft(Door door, long end) {
        while (System.nanoTime() < end) pass(door);
    }

    private static void fromRight(Door door, long end) {
        while (System.nanoTime() < end) pass(door);
    }

    private static void pass(Door door) {
        synchronized (door) {
            LockSupport.parkNanos(1_000);
        }
        LockSupport.parkNanos(1_000);
    }

    /** Has a thread wait for a monitor until {@link #endEarlyWait}. */
    public static void beginEarlyWait() throws InterruptedException {
        CountDownLatch waiting = new CountDownLatch(1);
        Door door = new Door();
        Threads.start("holder", () -> {
            synchronized (door) {
                earlyWaiter = Threads.start("waiter", () -> enter(door));
                holdOnceWaiting(earlyWaiter, Thread.State.BLOCKED, 0);
                waiting.countDown();
                EARLY_WAIT_OVER.await();
            }
        });
        waiting.await();
    }

    public static void endEarlyWait() throws InterruptedException {
        EARLY_WAIT_OVER.countDown();
        earlyWaiter.join();
    }

    /** The waits overlap and end in the reverse order, so that a start time kept per carrier would be wrong. */
    public static long virtualMonitors(int waiters, int millis) throws Exception {
        AtomicLong waited = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        holdNested(waiters, millis, waited, threads);
        Threads.joinAll(threads);
        return waited.get();
    }

    private static void holdNested(int left, int millis, AtomicLong waited, List<Thread> threads) throws Exception {
        Door door = new Door();
        synchronized (door) {
            Thread waiter = Threads.startVirtual(() -> waited.addAndGet(enter(door)));
            threads.add(waiter);
            holdOnceWaiting(waiter, Thread.State.BLOCKED, millis);
            if (left > 1) holdNested(left - 1, millis, waited, threads);
        }
    }

    public static long parks(int waits, int millis) throws InterruptedException {
        AtomicLong waited = new AtomicLong();
        ReentrantLock lock = new ReentrantLock();
        for (int i = 0; i < waits; i++) {
            lock.lock();
            Thread waiter = Threads.start("waiter", () -> waited.addAndGet(acquire(lock)));
            while (!lock.hasQueuedThreads()) Thread.sleep(1);
            holdOnceWaiting(waiter, Thread.State.WAITING, millis);
            lock.unlock();
            waiter.join();
        }
        return waited.get();
    }

    /** Parks again and again for so long, and returns how often. Only the JVM knows: a try may park twice or never. */
    public static long countParksFor(int millis) throws InterruptedException {
        Semaphore empty = new Semaphore(0);
        empty.tryAcquire(0, TimeUnit.MILLISECONDS);
        long before = timesWaited();
        timeOutFor(empty, millis);
        return timesWaited() - before;
    }

    /** Its classes are loaded by now, since a wait for a loader's monitor would be a lock event and no park. */
    private static void timeOutFor(Semaphore empty, int millis) throws InterruptedException {
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end; ) {
            empty.tryAcquire(1, TimeUnit.MILLISECONDS);
        }
    }

    private static long timesWaited() {
        return ManagementFactory.getThreadMXBean().getThreadInfo(Thread.currentThread().getId()).getWaitedCount();
    }

    public static void background() {
        Threads.repeat("contending", () -> {
            monitors(1, 2);
            parks(1, 2);
        });
    }

    private static void holdOnceWaiting(Thread waiter, Thread.State state, int millis) throws InterruptedException {
        while (waiter.getState() != state) Thread.sleep(1);
        Thread.sleep(millis);
    }

    private static long enter(Door door) {
        long start = System.nanoTime();
        synchronized (door) {
            return System.nanoTime() - start;
        }
    }

    private static long acquire(ReentrantLock lock) {
        long start = System.nanoTime();
        lock.lock();
        long waited = System.nanoTime() - start;
        lock.unlock();
        return waited;
    }
}
