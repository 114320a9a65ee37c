package belay;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/**
 * One request, from its start to its end. The samples of the thread that starts it carry its name, as the label
 * {@code span}, and its labels and ids.
 *
 * <pre>{@code
 * try (Span span = Span.start("GET /cart", "tenant", tenant)) {
 *     handle(request);
 * }
 * }</pre>
 *
 * <p>A thread serves one request at a time: a new span takes the thread from one that is still open. While no session
 * runs, spans do nothing. No method throws for a bad value: it is cut or dropped, and counted.
 */
public final class Span implements AutoCloseable {
    private static final AtomicIntegerFieldUpdater<Span> ENDED =
            AtomicIntegerFieldUpdater.newUpdater(Span.class, "ended");

    /** No request. A thread that enters it steps out of its span for a while. */
    public static final Span NONE = new Span();

    final SpanLabels labels;
    final long start;
    final long traceHigh;
    final long traceLow;
    final long spanId;
    final int strand;
    private final int era;
    private final SpanScope home;
    private final byte[] encoded;  // With the labels that were in force.
    private volatile int ended;

    private Span() {
        labels = null;
        start = traceHigh = traceLow = spanId = strand = era = 0;
        home = SpanScope.IDLE;
        encoded = null;
        ended = 1;
    }

    private Span(SpanLabels labels, long traceHigh, long traceLow, long spanId) {
        this.labels = labels;
        this.traceHigh = traceHigh;
        this.traceLow = traceLow;
        this.spanId = spanId;
        era = SpanPort.era;
        start = System.nanoTime();
        home = SpanScope.first(this);
        encoded = home.labels(Labels.innermost());
        strand = home.attach(encoded);
    }

    /** Starts a span on this thread, given its name and then its labels' keys and values in turn. */
    public static Span start(String name, String... labels) {
        return SpanPort.running() ? begin(name, labels, 0, 0, 0, true) : none();
    }

    /** The same, with the two halves of a trace id, and a span id. */
    public static Span traced(String name, long traceHigh, long traceLow, long spanId, String... labels) {
        return SpanPort.running() ? begin(name, labels, traceHigh, traceLow, spanId, true) : none();
    }

    /** The same, with ids as W3C Trace Context spells them: 32 and 16 hexadecimal digits. */
    public static Span traced(String name, String traceId, String spanId, String... labels) {
        if (!SpanPort.running()) return none();
        if (!isHex(traceId, 32) || !isHex(spanId, 16)) return begin(name, labels, 0, 0, 0, false);
        return begin(name, labels, hexAt(traceId, 0), hexAt(traceId, 16), hexAt(spanId, 0), true);
    }

    /** False once it has ended, and if no session was running when it started. */
    public boolean isActive() {
        return ended == 0 && era == SpanPort.era;
    }

    /** Makes the calling thread's samples this span's, until the scope is closed. Any thread may call it. */
    public SpanScope enter() {
        return SpanPort.running() || SpanPort.lingers() ? SpanScope.nested(this) : SpanScope.IDLE;
    }

    /** Frees the thread that started this span for other work. The span goes on. */
    public void leave() {
        home.close();
    }

    /** Ends the span. Any thread may call it, and only the first call counts. */
    @Override
    public void close() {
        if (ended != 0 || !ENDED.compareAndSet(this, 0, 1)) return;
        SpanPort.end(home.key, home.forget(), strand, start, System.nanoTime() - start, encoded, traceHigh, traceLow,
                spanId);
    }

    private static Span begin(String name, String[] labels, long high, long low, long spanId, boolean idsWhole) {
        SpanLabels encoded = SpanLabels.of(name, labels);
        if (encoded.cut || !idsWhole) SpanPort.countCut();
        return new Span(encoded, high, low, spanId);
    }

    private static Span none() {
        if (SpanPort.lingers()) SpanScope.leaveAll();
        return NONE;
    }

    private static boolean isHex(String text, int length) {
        if (text == null || text.length() != length) return false;
        int all = 0;
        for (int i = 0; i < length; i++) all |= digit(text.charAt(i));
        return all >= 0;
    }

    private static long hexAt(String text, int from) {
        long value = 0;
        for (int i = from; i < from + 16; i++) value = value << 4 | digit(text.charAt(i));
        return value;
    }

    private static int digit(char c) {
        return c < 128 ? Character.digit(c, 16) : -1;
    }
}
