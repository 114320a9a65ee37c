package java.lang;

/**
 * What traced methods call. It is in java.lang because every class loader and module can reach that. It calls only
 * native methods, so no traced method can be reached from it. All builds in a process share the first one's class:
 * a change needs a new name.
 *
 * A rule is a threshold, and a token is a start time, each above five bits of shift: one call in 2^shift is timed.
 */
public abstract class BelayProbe {
    private static final long MIXER = 0x9E3779B97F4A7C15L;
    private static final long[] RULES = new long[4096];
    private static BelayProbe sink;

    protected BelayProbe() {}

    /** Returns the method's rule. */
    protected abstract long record(int method, long start, long length, int shift);

    public static long enter(int method) {
        int shift = (int) RULES[method] & 31;
        return shift != 0 && skips(shift) ? 0 : System.nanoTime() << 5 | shift;
    }

    public static void exit(long token, int method) {
        if (token != 0) timed(token, method);
    }

    // The JDK keeps random bits in this field for its own use, and any but zero will do. It saves all sharing
    // between threads.
    private static boolean skips(int shift) {
        Thread thread = Thread.currentThread();
        int bits = thread.threadLocalRandomSecondarySeed;
        if (bits == 0) bits = (int) (System.nanoTime() * MIXER >>> 32) | 1;
        bits ^= bits << 13;
        bits ^= bits >>> 17;
        bits ^= bits << 5;
        thread.threadLocalRandomSecondarySeed = bits;
        return bits >>> -shift != 0;
    }

    private static void timed(long token, int method) {
        try {
            long end = System.nanoTime();
            long length = (end << 5) - (token & -32) >> 5;
            long rule = RULES[method];
            // One in 256 of the short calls goes on too, to tell how hot the method is.
            if (length < rule >>> 5 && end * MIXER >>> 56 != 0) return;
            long next = sink.record(method, end - length, length, (int) token & 31);
            if (next != rule) RULES[method] = next;
        } catch (StackOverflowError lost) {
            // The method has done its work, and must not seem to have failed.
        }
    }
}

/** Only for the compiler, whose own Thread hides the field. */
abstract class Thread {
    int threadLocalRandomSecondarySeed;

    public static native Thread currentThread();
}
