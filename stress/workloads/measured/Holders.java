import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** One method holds a lock for long, and another only waits for it. The holder also works without the lock. */
public final class Holders {
    private static final int WAITERS = 3;

    private static final class Vault {}

    private interface Guard {
        void around(Threads.Work task) throws Exception;
    }

    /** Returns the nanoseconds that the waiters measured. The holder is "sleeping", "running" or "virtual". */
    public static long contend(String kind, String holder, int rounds, int millis) throws Exception {
        AtomicLong waited = new AtomicLong();
        Threads.Work all = () -> {
            for (int i = 0; i < rounds; i++) round(guard(kind), !holder.equals("sleeping"), millis, waited);
        };
        (holder.equals("virtual") ? Threads.startVirtual(all) : Threads.start("holder", all)).join();
        return waited.get();
    }

    /** Runs while holding several locks, each with its own waiter. Returns the nanoseconds that they measured. */
    public static long contendNested(String kind, int locks, int millis) throws Exception {
        AtomicLong waited = new AtomicLong();
        List<Thread> waiters = new ArrayList<>();
        holdNested(kind, locks, millis, waiters, waited);
        Threads.joinAll(waiters);
        return waited.get();
    }

    private static void holdNested(String kind, int locks, int millis, List<Thread> waiters, AtomicLong waited)
            throws Exception {
        if (locks == 0) {
            for (Thread waiter : waiters) waiter.start();
            holdLong(true, millis);
            return;
        }
        Guard guard = guard(kind);
        waiters.add(new Thread(Threads.reporting(() -> onlyWait(guard, waited)), "waiter"));
        guard.around(() -> holdNested(kind, locks - 1, millis, waiters, waited));
    }

    /** Leaves a thread waiting for a monitor whose holder never lets go. */
    public static void jam(String holder) throws InterruptedException {
        Guard guard = guard("monitor");
        CountDownLatch held = new CountDownLatch(1);
        Threads.start("holder", () -> guard.around(() -> {
            held.countDown();
            holdLong(holder.equals("running"), 600_000);
        }));
        held.await();
        Thread waiter = Threads.start("waiter", () -> onlyWait(guard, new AtomicLong()));
        while (waiter.getState() != Thread.State.BLOCKED) Thread.sleep(1);
    }

    private static void round(Guard guard, boolean running, int millis, AtomicLong waited) throws Exception {
        List<Thread> waiters = new ArrayList<>();
        CountDownLatch held = new CountDownLatch(1);
        for (int i = 0; i < WAITERS; i++) {
            waiters.add(Threads.start("waiter", () -> {
                held.await();
                onlyWait(guard, waited);
            }));
        }
        guard.around(() -> {
            held.countDown();
            holdLong(running, millis);
        });
        workWithoutLock(millis / 8);
        Threads.joinAll(waiters);
    }

    private static void holdLong(boolean running, int millis) throws InterruptedException {
        if (running) {
            spin(millis);
        } else {
            Thread.sleep(millis);
        }
    }

    private static void workWithoutLock(int millis) {
        spin(millis);
    }

    private static void spin(int millis) {
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end; ) {
            Cpu.sink = Cpu.churn(20_000);
        }
    }

    private static void onlyWait(Guard guard, AtomicLong waited) throws Exception {
        long start = System.nanoTime();
        guard.around(() -> waited.addAndGet(System.nanoTime() - start));
    }

    private static Guard guard(String kind) {
        if (kind.equals("monitor")) {
            Vault vault = new Vault();
            return task -> {
                synchronized (vault) {
                    task.run();
                }
            };
        }
        if (kind.equals("semaphore")) {
            Semaphore permit = new Semaphore(1);
            return task -> {
                permit.acquire();
                task.run();
                permit.release();
            };
        }
        Lock lock = kind.equals("write") ? new ReentrantReadWriteLock().writeLock() : new ReentrantLock();
        return task -> {
            lock.lock();
            task.run();
            lock.unlock();
        };
    }
}
