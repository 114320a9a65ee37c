/** Native threads that have little room for a signal handler. See shims/tight_stacks.cc. */
public final class TightStacks {
    static {
        System.load(System.getProperty("lab.assets") + "/tight_stacks.so");
    }

    /** What the kernel takes from a stack to deliver any signal, on this processor. */
    public static native int signalFrameBytes();

    public static native void spinWithStackLeft(int bytes, int millis);

    /** Returns how many bytes below that stack were overwritten, or -1 if the thread no longer has it. */
    public static native long spinWithAlternateStack(int bytes, int millis);
}
