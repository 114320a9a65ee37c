package belay;

/**
 * How spans reach the library. They never load it: the library binds these natives and writes {@link #state}. It
 * finds this class through the property if the class came first, and otherwise this class finds the library's door.
 */
final class SpanPort {
    private static final int RUNNING = 2;
    private static final long LINGER_NANOS = 1_000_000_000L;
    private static final long IDLE = 0;
    private static final long BUSY = 1;
    private static final Class<?> VIRTUAL_THREAD = virtualThreadClass();

    private static volatile int state;
    // IDLE when no thread is in a span, BUSY in a session, and else when its end was noticed.
    private static volatile long idleSince;
    /** Spans of an earlier era label nothing. */
    static volatile int era;

    static {
        try {
            System.setProperty("uses.belay.Span", "true");
            Class.forName("BelaySpanDoor", true, null).getMethod("adopt", Class.class).invoke(null, SpanPort.class);
        } catch (ReflectiveOperationException | SecurityException noSessionYet) {
            // The library looks for this class when it starts one.
        }
    }

    private SpanPort() {}

    static boolean running() {
        if (state != RUNNING) return false;
        if (idleSince != BUSY) idleSince = BUSY;
        return true;
    }

    /**
     * Whether threads may still be in spans, though no session runs. Those outlast a quick restart, so a new request
     * must go on displacing them. After a second they are all let go, and requests need do nothing.
     */
    static boolean lingers() {
        long since = idleSince;
        if (since == IDLE) return false;
        long now = System.nanoTime();
        if (since == BUSY) idleSince = now;
        if (since == BUSY || now - since < LINGER_NANOS) return true;
        era++;
        detachAll();
        idleSince = IDLE;
        return false;
    }

    /** The library's key for a virtual thread; zero for another. */
    static long virtualKey(Thread thread) {
        return thread.getClass() == VIRTUAL_THREAD ? Long.MIN_VALUE | thread.getId() : 0;
    }

    private static Class<?> virtualThreadClass() {
        try {
            return Class.forName("java.lang.VirtualThread", false, null);
        } catch (ClassNotFoundException | SecurityException beforeJdk21) {
            return null;
        }
    }

    /**
     * Puts the calling thread in a span. Strand zero asks for a fresh one, which is the low half of the result. The
     * high half is a platform thread's key.
     */
    static native long attach(Thread thread, long virtualKey, int strand, long start, byte[] labels, int size,
            long traceHigh, long traceLow, long spanId);

    /** Takes a thread out of that span. The caller, which is `own`, may give zero for its key and for any span. */
    static native void detach(long key, boolean own, int strand);

    /** Counts and records a span, and detaches it from the thread that started it. */
    static native void end(long key, boolean own, int strand, long start, long length, byte[] labels, long traceHigh,
            long traceLow, long spanId);

    static native void countCut();

    private static native void detachAll();
}
