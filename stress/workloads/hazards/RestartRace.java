import java.lang.reflect.Array;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that stay parked across a restart and wake after it, while another names thousands of classes. */
public final class RestartRace {
    private static final int WAITERS = 300;
    private static final int CLASSES = 4000;
    private static final int LONGEST_WAIT_MILLIS = 150;

    /** Threads that spend most of their time being sampled, so that each restart finds some in the midst of it. */
    public static void beginDeep() {
        for (int i = 0; i < 12; i++) Threads.start("deep-" + i, () -> parkUnder(2000));
    }

    private static void parkUnder(int depth) throws InterruptedException {
        if (depth > 0) parkUnder(depth - 1);
        for (Semaphore empty = new Semaphore(0); ; ) empty.tryAcquire(200, TimeUnit.MICROSECONDS);
    }

    public static void begin() {
        ReentrantLock held = new ReentrantLock();
        held.lock();
        for (int i = 0; i < WAITERS; i++) {
            Threads.repeat("waiter-" + i, () -> {
                held.tryLock(ThreadLocalRandom.current().nextInt(LONGEST_WAIT_MILLIS + 1), TimeUnit.MILLISECONDS);
            });
        }
        Shapes loader = new Shapes();
        Class<?>[] classes = new Class<?>[CLASSES];
        for (int i = 0; i < CLASSES; i++) classes[i] = loader.define(i + 1);
        Threads.repeat("allocating", () -> {
            for (Class<?> type : classes) Allocate.sink = Array.newInstance(type, 64);
        });
    }
}
