import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.AbstractQueuedLongSynchronizer;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Function;

/** Each way in which a platform thread can wait for a lock, and some in which it only idles. */
final class LockWays {
    static {
        System.load(System.getProperty("lab.assets") + "/native_monitor.so");
    }

    private static final class Gate {}

    interface Guard {
        void around(Threads.Work task) throws Exception;
    }

    /** What ends the idle part of a wait, from the thread that holds the lock. */
    enum Wake {
        NOTHING,
        CALL,
        TIMEOUT,
        INTERRUPT
    }

    static final class Way {
        final String name;
        final String lockClass;
        final boolean namesHolder;
        Guard hold;
        Threads.Work await;
        Wake wake = Wake.NOTHING;
        Threads.Work call;
        volatile boolean held;

        Way(String name, String lockClass, boolean namesHolder) {
            this.name = name;
            this.lockClass = lockClass;
            this.namesHolder = namesHolder;
        }

        boolean isWaitingForLock(Thread waiter) {
            if (lockClass.equals("Gate")) return waiter.getState() == Thread.State.BLOCKED;
            Object blocker = LockSupport.getBlocker(waiter);
            return wake == Wake.CALL || (blocker != null && !(blocker instanceof Condition));
        }
    }

    static List<Way> all() {
        List<Way> ways = new ArrayList<>();
        for (int i = 0; i < 200_000; i++) enterCompiled(ways);
        ways.add(monitor("interpreted", gate -> () -> enterInterpreted(gate)));
        ways.add(monitor("compiled", gate -> () -> enterCompiled(gate)));
        ways.add(monitor("jni", gate -> () -> enterThroughJni(gate)));
        ways.add(objectWait("notified", Wake.CALL));
        ways.add(objectWait("wait-timed-out", Wake.TIMEOUT));
        ways.add(objectWait("wait-interrupted", Wake.INTERRUPT));

        ways.add(lock("unfair", "ReentrantLock$NonfairSync", new ReentrantLock(), Lock::lock));
        ways.add(lock("fair", "ReentrantLock$FairSync", new ReentrantLock(true), Lock::lock));
        ways.add(lock("timed", "ReentrantLock$", new ReentrantLock(), lock -> lock.tryLock(1, TimeUnit.HOURS)));
        ways.add(lock("interruptibly", "ReentrantLock$", new ReentrantLock(), Lock::lockInterruptibly));
        ways.add(condition("signalled", "ReentrantLock$", new ReentrantLock(), Wake.CALL));
        ways.add(condition("await-timed-out", "ReentrantLock$", new ReentrantLock(), Wake.TIMEOUT));
        ways.add(condition("await-interrupted", "ReentrantLock$", new ReentrantLock(), Wake.INTERRUPT));

        String readWrite = "ReentrantReadWriteLock$";
        ReentrantReadWriteLock written = new ReentrantReadWriteLock();
        ReentrantReadWriteLock read = new ReentrantReadWriteLock();
        ways.add(pair(new Way("read", readWrite, true), written.writeLock(), written.readLock(), Lock::lock));
        ways.add(pair(new Way("write", readWrite, false), read.readLock(), read.writeLock(), Lock::lock));
        ways.add(condition("write-signalled", readWrite, new ReentrantReadWriteLock().writeLock(), Wake.CALL));
        StampedLock one = new StampedLock();
        StampedLock other = new StampedLock();
        ways.add(pair(new Way("stamped-read", "StampedLock", false), one.asWriteLock(), one.asReadLock(), Lock::lock));
        ways.add(pair(
                new Way("stamped-write", "StampedLock", false), other.asReadLock(), other.asWriteLock(), Lock::lock));

        Semaphore permit = new Semaphore(1);
        ways.add(taken(new Way("semaphore", "Semaphore$", false), permit::acquire, permit::release));
        Mutex mutex = new Mutex();
        ways.add(taken(new Way("own", "LockWays$Mutex", true), () -> mutex.acquire(1), () -> mutex.release(1)));
        LongMutex wide = new LongMutex();
        ways.add(taken(new Way("own-long", "LongMutex", false), () -> wide.acquire(1), () -> wide.release(1)));
        return ways;
    }

    static Way wokenByCall(String name) {
        if (name.equals("notified")) return objectWait(name, Wake.CALL);
        return condition(name, "", new ReentrantLock(), Wake.CALL);
    }

    /** None of these ever returns. */
    static List<Threads.Work> idle() {
        List<Threads.Work> idle = new ArrayList<>();
        idle.add(objectWait("", Wake.CALL).await);
        idle.add(condition("", "", new ReentrantLock(), Wake.CALL).await);
        idle.add(new LinkedBlockingQueue<>()::take);
        idle.add(new SynchronousQueue<>()::take);
        idle.add(new CountDownLatch(1)::await);
        idle.add(new FutureTask<>(() -> 0)::get);
        idle.add(() -> new Latch().acquireShared(1));
        idle.add(() -> {
            while (true) new Latch().tryAcquireSharedNanos(1, 50_000_000);
        });
        return idle;
    }

    private interface Acquire {
        void on(Lock lock) throws InterruptedException;
    }

    private static Way monitor(String name, Function<Object, Threads.Work> enter) {
        Way way = new Way(name, "Gate", true);
        Gate gate = new Gate();
        way.hold = task -> {
            synchronized (gate) {
                task.run();
            }
        };
        way.await = enter.apply(gate);
        way.call = gate::notify;
        return way;
    }

    private static Way objectWait(String name, Wake wake) {
        Way[] way = new Way[1];
        way[0] = monitor(name, gate -> () -> {
            synchronized (gate) {
                untilHeld(way[0], () -> gate.wait(wake == Wake.TIMEOUT ? 5 : 0));
            }
        });
        way[0].wake = wake;
        return way[0];
    }

    private static Way condition(String name, String lockClass, Lock lock, Wake wake) {
        Way way = lock(name, lockClass, lock, Lock::lock);
        Condition condition = lock.newCondition();
        Threads.Work await = wake == Wake.TIMEOUT ? () -> condition.awaitNanos(5_000_000) : condition::await;
        way.await = () -> way.hold.around(() -> untilHeld(way, await));
        way.call = condition::signal;
        way.wake = wake;
        return way;
    }

    private static void untilHeld(Way way, Threads.Work await) throws Exception {
        try {
            while (!way.held) await.run();
        } catch (InterruptedException interrupt) {
            if (way.wake != Wake.INTERRUPT) throw interrupt;
        }
    }

    private static Way lock(String name, String lockClass, Lock lock, Acquire acquire) {
        return pair(new Way(name, lockClass, true), lock, lock, acquire);
    }

    private static Way pair(Way way, Lock held, Lock awaited, Acquire acquire) {
        taken(way, held::lock, held::unlock).await = () -> {
            acquire.on(awaited);
            awaited.unlock();
        };
        return way;
    }

    private static Way taken(Way way, Threads.Work take, Threads.Work giveBack) {
        way.hold = task -> {
            take.run();
            task.run();
            giveBack.run();
        };
        way.await = () -> way.hold.around(() -> {});
        return way;
    }

    private static void enterInterpreted(Object gate) {
        synchronized (gate) {
            Cpu.sink = 1;
        }
    }

    private static void enterCompiled(Object gate) {
        synchronized (gate) {
            Cpu.sink = 2;
        }
    }

    private static native void enterThroughJni(Object gate);

    @SuppressWarnings("serial")
    private static final class Mutex extends AbstractQueuedSynchronizer {
        @Override
        protected boolean tryAcquire(int ignored) {
            if (!compareAndSetState(0, 1)) return false;
            setExclusiveOwnerThread(Thread.currentThread());
            return true;
        }

        @Override
        protected boolean tryRelease(int ignored) {
            setExclusiveOwnerThread(null);
            setState(0);
            return true;
        }
    }

    @SuppressWarnings("serial")
    private static final class LongMutex extends AbstractQueuedLongSynchronizer {
        @Override
        protected boolean tryAcquire(long ignored) {
            return compareAndSetState(0, 1);
        }

        @Override
        protected boolean tryRelease(long ignored) {
            setState(0);
            return true;
        }
    }

    @SuppressWarnings("serial")
    private static final class Latch extends AbstractQueuedSynchronizer {
        @Override
        protected int tryAcquireShared(int ignored) {
            return -1;
        }
    }
}
