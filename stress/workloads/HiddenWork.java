/** CPU time that is easy for a profiler to miss. See shims/hidden_work.cc. */
public final class HiddenWork {
    static {
        System.load(System.getProperty("lab.assets") + "/hidden_work.so");
    }

    /** On a native thread named "masked", which unblocks them just before it ends. */
    public static native void spinWithSignalsBlocked(int millis);

    /** Native threads, one after another. */
    public static native void spinOnNewThreads(int threads, int millis);

    /** In system calls that each last many intervals. Returns the milliseconds of CPU time that it took. */
    public static native long callKernel(int millis);
}
