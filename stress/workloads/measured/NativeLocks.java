/** Waits for pthread's locks. See shims/native_locks.cc. */
public final class NativeLocks {
    static {
        System.load(System.getProperty("lab.assets") + "/native_locks.so");
    }

    /**
     * Waits for a mutex (0), to read (1) or to write (2). Returns two bounds in nanoseconds: how long the holder
     * saw this thread asleep, and how long the call took.
     */
    public static native String await(int kind, int millis);

    public static native void lockAlone(int times);

    /** Waits so many times for a mutex that another thread holds for a tenth of a millisecond. */
    public static native void awaitOften(int times);

    /** Whether a deadlock, a timeout and a dead owner are still reported. */
    public static native boolean errorsAreKept();
}
