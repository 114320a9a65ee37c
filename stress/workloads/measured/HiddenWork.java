import java.util.ArrayList;
import java.util.List;

/** CPU time that is easy for a profiler to miss. See shims/hidden_work.cc. */
public final class HiddenWork {
    static {
        System.load(System.getProperty("lab.assets") + "/hidden_work.so");
    }

    /** On a native thread named "masked", which unblocks them just before it ends. */
    public static native void spinWithSignalsBlocked(int millis);

    /** Batches of up to 256 native threads, each of which uses so much CPU time. */
    public static native void spinOnNewThreads(int batches, int atOnce, int micros);

    /** The same with Java threads. */
    public static void burnOnNewThreads(int batches, int atOnce, int millis) throws InterruptedException {
        for (int batch = 0; batch < batches; batch++) {
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < atOnce; i++) threads.add(Threads.start("a brief thread with a long name", () -> Cpu.burn(millis)));
            Threads.joinAll(threads);
        }
    }

    /** In system calls that each last many intervals. Returns the milliseconds of CPU time that it took. */
    public static native long callKernel(int millis);
}
