import java.util.ArrayList;
import java.util.List;

/** Short-lived threads that compute, allocate and contend. */
public final class ThreadChurn {
    private static final Object SHARED = new Object();

    public static void run(int batches) throws InterruptedException {
        for (int batch = 0; batch < batches; batch++) {
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < 8; i++) threads.add(Threads.start("brief", ThreadChurn::live));
            Threads.joinAll(threads);
        }
    }

    /** The same while the profiler restarts, so that threads are born and die at every stage of a session. */
    public static void runAcrossRestarts(int batches, String options) throws Exception {
        Thread churn = Threads.start("churn", () -> run(batches));
        while (churn.isAlive()) Natives.cycle(1, 5, options);
    }

    public static void background() {
        Threads.repeat("thread-churn", () -> {
            run(1);
            Thread.sleep(10);
        });
    }

    private static void live() {
        Allocate.sink = new byte[32 << 10];
        synchronized (SHARED) {
            Cpu.burnMicros(200);
        }
    }
}
