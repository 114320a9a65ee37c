import belay.Labels;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Groups of waits, one in each of the {@link LockWays}, that begin and end when the lab says. */
public final class Waits {
    private static final Map<String, List<Wait>> GROUPS = new HashMap<>();
    private static final ReentrantLock CONTESTED = new ReentrantLock();
    private static volatile Thread wokenInVain;
    private static volatile boolean labelled;
    private static long vainNotBegun;
    private static long vainBegun;

    /** Its beginning and its end are each bounded by two readings of the clock. */
    private static final class Wait {
        final String name;
        final LockWays.Way way;
        final CountDownLatch release = new CountDownLatch(1);
        Thread waiter;
        volatile long notBegun;
        volatile long begun;
        volatile long notOver = Long.MAX_VALUE;
        volatile long over = Long.MAX_VALUE;

        Wait(String group, LockWays.Way way) {
            this.name = group + "/" + way.name + "/";
            this.way = way;
        }

        void startWaiter() {
            waiter = Threads.start("waiter:" + name, labelled ? this::awaitInRequest : this::awaitLock);
        }

        @SuppressWarnings("try")
        void awaitInRequest() throws Exception {
            try (Labels labels = Labels.of("request", name)) {
                awaitLock();
            }
        }

        void awaitLock() throws Exception {
            way.await.run();
            over = System.nanoTime();
        }

        void holdLock() throws Exception {
            notBegun = System.nanoTime();
            if (way.wake == LockWays.Wake.CALL) way.call.run();
            if (way.wake == LockWays.Wake.INTERRUPT) waiter.interrupt();
            way.held = true;
            release.await();
            notOver = System.nanoTime();
        }
    }

    /** Those that begin inside Object.wait or Condition.await go there, and idle. */
    public static void prepare(String group) throws InterruptedException {
        List<Wait> waits = new ArrayList<>();
        for (LockWays.Way way : LockWays.all()) waits.add(new Wait(group, way));
        GROUPS.put(group, waits);
        for (Wait wait : waits) {
            if (wait.way.wake == LockWays.Wake.NOTHING) continue;
            wait.startWaiter();
            awaitIdle(wait.waiter);
        }
    }

    public static void begin(String group) throws InterruptedException {
        if (!GROUPS.containsKey(group)) prepare(group);
        List<Wait> waits = GROUPS.get(group);
        for (Wait wait : waits) Threads.start("holder:" + wait.name, () -> wait.way.hold.around(wait::holdLock));
        for (Wait wait : waits) {
            while (!wait.way.held) Thread.sleep(1);
            if (wait.waiter == null) wait.startWaiter();
        }
        for (Wait wait : waits) {
            while (!wait.way.isWaitingForLock(wait.waiter)) Thread.sleep(1);
            wait.begun = System.nanoTime();
        }
    }

    public static void end(String group) throws InterruptedException {
        for (Wait wait : GROUPS.get(group)) wait.release.countDown();
        for (Wait wait : GROUPS.get(group)) wait.waiter.join();
    }

    /** A line for each wait: its name, its lock's class, whether that names its holder, and the four times. */
    public static String describe(String group) {
        StringBuilder lines = new StringBuilder();
        for (Wait wait : GROUPS.get(group)) {
            lines.append(String.format(
                    "%s %s %s %d %d %d %d\n",
                    wait.name,
                    wait.way.lockClass,
                    wait.way.namesHolder,
                    wait.notBegun,
                    wait.begun,
                    wait.notOver,
                    wait.over));
        }
        return lines.toString().trim();
    }

    public static void idle() throws InterruptedException {
        for (Threads.Work work : LockWays.idle()) awaitIdle(Threads.start("idler", work));
    }

    /** One wait made of many parks, as when other threads keep taking the lock first, until {@link #letThrough}. */
    public static void wakeInVain() throws InterruptedException {
        CONTESTED.lock();
        vainNotBegun = System.nanoTime();
        wokenInVain = Threads.start("woken in vain", CONTESTED::lock);
        awaitIdle(wokenInVain);
        vainBegun = System.nanoTime();
        Threads.repeat("waking", () -> {
            LockSupport.unpark(wokenInVain);
            Thread.sleep(5);
        });
    }

    /** Returns the least and the most nanoseconds that the wait can have lasted. */
    public static String letThrough() throws InterruptedException {
        long least = System.nanoTime() - vainBegun;
        CONTESTED.unlock();
        wokenInVain.join();
        return least + " " + (System.nanoTime() - vainNotBegun);
    }

    /** Many short waits for one lock, back to back, for as long as the JVM lives. */
    public static void keepTrying() {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Threads.repeat("trying", () -> lock.tryLock(5, TimeUnit.MILLISECONDS));
    }

    public static void labelWaiters() {
        labelled = true;
    }

    /** Wakes one thread after another, and keeps the lock a little longer. Returns the nanoseconds they waited. */
    public static long handOver(String name, int holdMicros, int millis) throws Exception {
        AtomicLong waited = new AtomicLong();
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end; ) {
            Wait wait = new Wait("", LockWays.wokenByCall(name));
            wait.startWaiter();
            while (wait.waiter.getState() != Thread.State.WAITING) LockSupport.parkNanos(200_000);
            wait.way.hold.around(() -> {
                wait.way.held = true;
                wait.notBegun = System.nanoTime();
                wait.way.call.run();
                LockSupport.parkNanos(holdMicros * 1000L);
            });
            wait.waiter.join();
            waited.addAndGet(wait.over - wait.notBegun);
        }
        return waited.get();
    }

    private static void awaitIdle(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING && thread.getState() != Thread.State.TIMED_WAITING) {
            Thread.sleep(1);
        }
    }
}
