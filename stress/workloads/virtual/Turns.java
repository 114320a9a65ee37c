import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/** Virtual threads that take turns at a lock, and add up by their own clock how long they waited. */
public final class Turns {
    private static final AtomicLong WAITED = new AtomicLong();
    private static final AtomicLong WAITED_LONG = new AtomicLong();
    private static final Map<String, Gate> GATES = new HashMap<>();
    private static volatile long wokenAt;

    /** Runs `inside` under a lock. */
    private interface Gate {
        void pass(Threads.Work inside) throws Exception;
    }

    private static final class Door {}

    /** Gives the nanoseconds waited. The holder "sleeps", "runs" or "yields" for so many microseconds. */
    public static long take(String kind, String holder, int threads, int holdMicros, int millis) throws Exception {
        Gate gate = GATES.computeIfAbsent(kind, Turns::gateOf);
        return takeAll(Collections.nCopies(threads, gate), holder, holdMicros, millis);
    }

    /** The same at so many fair locks, each with its own threads. */
    public static long takeMany(int locks, int threadsEach, int holdMicros, int millis) throws Exception {
        List<Gate> gates = new ArrayList<>();
        for (int i = 0; i < locks; i++) gates.addAll(Collections.nCopies(threadsEach, gateOf("fair")));
        return takeAll(gates, "sleeps", holdMicros, millis);
    }

    /** The nanoseconds in waits of over an eighth of a second, since the last call. */
    public static long waitedLong() {
        return WAITED_LONG.getAndSet(0);
    }

    private static long takeAll(List<Gate> gates, String holder, int holdMicros, int millis) throws Exception {
        long end = System.nanoTime() + millis * 1_000_000L;
        List<Thread> started = new ArrayList<>();
        for (Gate gate : gates) {
            started.add(Threads.startVirtual(() -> {
                while (System.nanoTime() < end) takeTurn(gate, holder, holdMicros);
            }));
        }
        Threads.joinAll(started);
        return WAITED.getAndSet(0);
    }

    /** Brief waits from the moment that a session has started. Gives how many such sessions recorded any. */
    public static int takeAtOnce(int sessions, String options) throws Exception {
        int recording = 0;
        for (int i = 0; i < sessions; i++) {
            Natives.execute("start," + options);
            take("fair", "sleeps", 5, 1000, 15);
            if (Natives.execute("stop,collapsed").contains("Turns.takeTurn")) recording++;
        }
        return recording;
    }

    /** Threads that idle, are woken, and then wait for the lock that their waker still holds. */
    public static long wake(String kind, int threads, int millis) throws Exception {
        ReentrantLock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        Door door = new Door();
        boolean isMonitor = kind.equals("monitor");
        Gate gate = isMonitor ? monitor(door) : locking(lock);
        List<Thread> started = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            Thread waiter = Threads.startVirtual(() -> gate.pass(() -> awaitWaking(isMonitor ? door::wait : condition::await)));
            while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
            started.add(waiter);
        }
        Thread.sleep(millis);
        gate.pass(() -> {
            wokenAt = System.nanoTime();
            if (isMonitor) door.notifyAll();
            else condition.signalAll();
            hold("sleeps", millis * 1000);
        });
        Threads.joinAll(started);
        return WAITED.getAndSet(0);
    }

    /** One virtual thread takes the lock and keeps it, and the waiter, "virtual" or not, waits for good. */
    public static void jam(String kind, String waiter) throws Exception {
        Gate gate = gateOf(kind);
        Thread holder = Threads.startVirtual(() -> gate.pass(() -> hold("sleeps", Integer.MAX_VALUE)));
        while (holder.getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
        Threads.Work wait = () -> takeTurn(gate, "sleeps", 0);
        Thread waiting = waiter.equals("virtual") ? Threads.startVirtual(wait) : Threads.start("waiter", wait);
        while (waiting.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
    }

    private static void awaitWaking(Threads.Work await) throws Exception {
        await.run();
        WAITED.addAndGet(System.nanoTime() - wokenAt);
    }

    private static void takeTurn(Gate gate, String holder, int holdMicros) throws Exception {
        long began = System.nanoTime();
        gate.pass(() -> {
            long waited = System.nanoTime() - began;
            WAITED.addAndGet(waited);
            if (waited > 125_000_000) WAITED_LONG.addAndGet(waited);
            hold(holder, holdMicros);
        });
        restWithoutLock();
    }

    private static void hold(String how, int micros) {
        for (long end = System.nanoTime() + micros * 1000L; System.nanoTime() < end; ) {
            if (how.equals("sleeps")) LockSupport.parkNanos(end - System.nanoTime());
            else if (how.equals("yields")) Thread.yield();
            else Cpu.sink = Cpu.churn(2_000);
        }
    }

    private static void restWithoutLock() throws InterruptedException {
        Thread.sleep(1);
    }

    private static Gate gateOf(String kind) {
        switch (kind) {
            case "monitor":
                return monitor(new Door());
            case "reentrant":
                return locking(new ReentrantLock());
            case "fair":
                return locking(new ReentrantLock(true));
            case "write":
                return locking(new ReentrantReadWriteLock().writeLock());
            case "stamped":
                return locking(new StampedLock().asWriteLock());
            case "semaphore":
                Semaphore semaphore = new Semaphore(1);
                return inside -> {
                    semaphore.acquire();
                    inside.run();
                    semaphore.release();
                };
            default:
                throw new IllegalArgumentException(kind);
        }
    }

    private static Gate monitor(Door door) {
        return inside -> {
            synchronized (door) {
                inside.run();
            }
        };
    }

    private static Gate locking(Lock lock) {
        return inside -> {
            lock.lock();
            inside.run();
            lock.unlock();
        };
    }
}
