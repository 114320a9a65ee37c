import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

public final class Virtual {
    /** Virtual threads that yield under so many frames. Once resumed, most of those are still in the heap. */
    public static void run(int threads, int depth, int yields) throws Exception {
        List<Thread> started = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            started.add(Threads.startVirtual(i % 2 == 0 ? () -> root(depth, yields) : () -> otherRoot(depth, yields)));
        }
        Threads.joinAll(started);
    }

    public static void runNamed(String name) throws Exception {
        Threads.startVirtual(() -> {
            Thread.currentThread().setName(name);
            root(5, 300);
        }).join();
    }

    /** Virtual threads that idle in Object.wait for so long, and find the monitor free when they are notified. */
    public static void waitAndWake(int millis) throws Exception {
        Object monitor = new Object();
        for (int i = 0; i < 3; i++) {
            Thread waiter = Threads.startVirtual(() -> {
                synchronized (monitor) {
                    monitor.wait();
                }
            });
            while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
            Thread.sleep(millis);
            synchronized (monitor) {
                monitor.notify();
            }
            waiter.join();
        }
    }

    public static void background() {
        Threads.repeat("virtual", () -> {
            run(4, 10, 3);
            Thread.sleep(20);
        });
    }

    private static void root(int depth, int yields) {
        descend(depth, yields, false);
    }

    private static void otherRoot(int depth, int yields) {
        descend(depth, yields, true);
    }

    private static void descend(int depth, int yields, boolean other) {
        if (depth > 1) {
            // A collection in between leaves the frames in several chunks.
            if (depth % 10 == 0) LockSupport.parkNanos(60_000_000);
            descend(depth - 1, yields, other);
            return;
        }
        for (int i = 0; i < yields; i++) {
            Thread.yield();
            if (other) otherWork();
            else work();
        }
    }

    private static void otherWork() {
        work();
    }

    // A fixed count of steps, since a virtual thread has no CPU clock.
    private static void work() {
        Cpu.sink = Cpu.churn(300_000);
    }
}
