import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** What the application's own native code does beside the profiler. See shims/neighbour.cc. */
public final class Neighbour {
    static {
        System.load(System.getProperty("lab.assets") + "/neighbour.so");
    }

    /** Blocks a thread in each kind of system call, ten times over, and returns how many calls were interrupted. */
    public static int block(int millis) throws InterruptedException {
        AtomicInteger interrupted = new AtomicInteger();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            int kind = i;
            threads.add(Threads.start("blocked", () -> {
                for (int call = 0; call < 10; call++) {
                    if (blockOnce(kind, millis / 10)) interrupted.incrementAndGet();
                }
            }));
        }
        Threads.joinAll(threads);
        return interrupted.get();
    }

    public static void growNativeHeap() {
        Threads.start("growing", () -> {
            for (int megabytes = 0; megabytes < 16 << 10; megabytes++) {
                leakMegabyte();
                Thread.sleep(1);
            }
        });
    }

    private static boolean blockOnce(int kind, int millis) {
        return kind == 0 ? poll(millis) : kind == 1 ? epoll(millis) : nanosleep(millis);
    }

    private static native boolean poll(int millis);

    private static native boolean epoll(int millis);

    private static native boolean nanosleep(int millis);

    /** Makes so many brief calls of each kind, one after another, and returns how many were interrupted. */
    public static native int callOften(int times);

    /** These two return the child's wait status. */
    public static native int forkAndSpin(int millis);

    /** The child executes a program that prints its descriptors. */
    public static native int forkAndListFiles();

    /** The child lives as long as the calling thread. */
    public static native void forkAndLinger();

    private static native void leakMegabyte();

    /** Handles SIGPROF, SIGVTALRM, SIGURG and SIGWINCH from now on. */
    public static native void ownSignals();

    /** Raises each of the four so many times, and returns how many of those reached this handler. */
    public static native int raiseSignals(int times);

    /** How many signals that it did not raise have reached this handler. */
    public static native int straySignals();

    /** Installs a SIGSEGV handler that allocates, then calls the previous one. */
    public static native void handleFaults();

    public static native int handledFaults();

    public static native void spinWithFaultsBlocked(int millis);

    /** Opens a copy of plugin.so, spins in it, and closes it unless it is to be kept. */
    public static native void runPlugin(String path, int micros, int keep);

    /** Does so with DIRECTORY/0.so, 1.so and so on. */
    public static void runPlugins(String directory, int count, int micros, int keep) {
        for (int i = 0; i < count; i++) runPlugin(directory + "/" + i + ".so", micros, keep);
    }
}
